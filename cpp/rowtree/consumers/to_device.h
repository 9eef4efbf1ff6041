// Keeping the next few batches ready on a device.
#pragma once

#include "rowtree/consumers/iterator_consumer.h"
#include "rowtree/devices/device.h"
#include "rowtree/threads/thread_group.h"

namespace rowtree {

// An array, or the values of a ragged batch with its offsets.
struct DeviceColumn : DeviceArray {
  std::optional<DeviceArray> offsets = std::nullopt;
};

using DeviceBatch = Table<DeviceColumn>;

// A background thread sends each row of the plan, usually a batch, to a queue that holds `depth` of
// them. Any thread may call `Stop` and `Continue` at any time. Only one thread at a time may call
// the rest.
class ToDevice : public TreeConsumer {
 public:
  // With -1 epochs it goes on for ever, unless the dataset is empty.
  explicit ToDevice(int64_t num_epochs = -1, DeviceName device = {}, int64_t depth = 2,
                    int64_t start_epoch = 0);
  ToDevice(const ToDevice&) = delete;
  ToDevice& operator=(const ToDevice&) = delete;
  ~ToDevice() override { std::ignore = ToDevice::Terminate(); }

  // Refuses the columns known to be text or objects, and opens the device. It reads nothing.
  Status ValidateParams();

  // Starts the sender, unless it has started, and returns at once.
  Status Send();
  // No batch joins the queue from `Stop` until `Continue`. Before `Send`, they do nothing.
  Status Stop();
  Status Continue();

  // Returns the next batch, and starts the sender if need be. A batch without columns ends an
  // epoch, and a call after the last epoch fails. If a stopped queue is empty, it waits, or fails
  // if this thread stopped it.
  Status GetNext(DeviceBatch* batch);
  // Describes the next batch, waiting as `GetNext` does; or the last, if no more will come.
  Status GetDataInfo(Table<ValueType>* info);
  // Gives back the batch that `GetNext` just gave.
  void PutBack(DeviceBatch batch);

  // These work as in IteratorConsumer, and use the same positions. They drop what was sent ahead.
  Status SkipEpoch();
  Status Seek(const IteratorConsumer::Position& position, const Progress& replayed = nullptr,
              std::string cursor = "");
  Status Pass(int64_t steps, const Progress& replayed = nullptr);

  // Returns whether `GetNext` is sure not to block.
  bool Ready() const;
  // Returns whether the caller has met a failure of the pipeline or the device, which is permanent.
  bool failed() const { return !failure_.ok(); }
  // These and `skipped_rows` describe what was delivered, and not what was sent ahead.
  IteratorConsumer::Position position() const { return delivered_.position; }
  int64_t epoch() const { return position().epoch; }
  bool finished() const { return delivered_.finished; }
  const std::optional<Origins>& last_origins() const { return delivered_.origins; }
  // The copy to the device is the profile's last step.
  Timing profile() const { return clock_.timing(); }

  // Batches that were delivered stay valid.
  Status Terminate() override;

 private:
  // How far the rows had been read.
  struct Mark {
    IteratorConsumer::Position position;
    bool finished;
    std::optional<Origins> origins = std::nullopt;  // Of the last batch until then.
  };
  struct Item;
  struct Queue;
  class Sender;

  Status CheckUsable() const;
  Status StartSender();
  // Ends the sender's thread, and loses nothing. `StartSender` goes on from there.
  Status HaltSender();
  // Waits for something in the queue, which must be a batch if `batch` says so, or for the end.
  Status Await(std::unique_lock<std::mutex>& lock, bool batch);
  Result<Item> Take();

  int64_t num_epochs_;
  int64_t start_epoch_;
  DeviceName device_;
  const std::shared_ptr<Queue> queue_;
  std::shared_ptr<Sender> sender_;
  std::unique_ptr<ThreadGroup> thread_;
  Mark delivered_;
  Mark before_;  // The batch that was delivered last.
  Table<ValueType> last_info_;
  Status failure_;
  WaitClock clock_;
  uint64_t generation_ = ForkGeneration();
};

}  // namespace rowtree
