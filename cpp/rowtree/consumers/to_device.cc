#include "rowtree/consumers/to_device.h"

#include <deque>

#include "rowtree/data/nulls.h"
#include "rowtree/data/ragged.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

// Skipped rows and the ends of epochs do not count towards the depth, so that later batches are
// still sent ahead.
constexpr int64_t kMostNotices = 1024;

Status RefuseAllButNumbers(const std::string& name, DType dtype) {
  if (!IsVariable(dtype)) return {};
  return Status::Unsupported("to_device: column ", ColumnName{name}, " holds ",
                             dtype == DType::kObject ? "objects" : ToText(dtype),
                             ", and a device takes only numbers: turn it into numbers, or leave it "
                             "out with project");
}

// `column` has one row. A null among floats or times is sent as NaN or NaT.
Result<DeviceArray> UploadArray(const Column& column, const std::string& name, Device* device) {
  if (!IsText(column.dtype()) && FindNull(column, Holder::kPlainValues) == 0) {
    return NullError(column, 0, name, "a device").At("to_device");
  }
  RT_TRY(RefuseAllButNumbers(name, column.dtype()));
  const std::string_view bytes = column.bytes(0);
  const Array<char>& all = column.memory();
  auto memory = device->Upload(all.Slice(bytes.data() - all.data(), std::ssize(bytes)));
  RT_TRY(memory.status().At("to_device: column ", Quote(name)));
  const ShapeView shape = column.shape(0);
  return DeviceArray{{column.dtype(), {shape.begin(), shape.end()}}, std::move(*memory)};
}

Result<DeviceColumn> UploadColumn(const Column& column, const std::string& name, Device* device) {
  if (!IsRaggedBatch(column, 0)) {
    RT_ASSIGN(DeviceArray array, UploadArray(column, name, device));
    return DeviceColumn{std::move(array)};
  }
  const RaggedBatch batch = RaggedBatch::Decode(object::View(column.bytes(0)), column.memory());
  const Column starts(DType::kInt64, 1, {batch.offsets.size()}, batch.offsets.AsBytes());
  RT_ASSIGN(DeviceArray values, UploadArray(batch.values, name, device));
  RT_ASSIGN(DeviceArray offsets, UploadArray(starts, name, device));
  return DeviceColumn{std::move(values), std::move(offsets)};
}

Table<ValueType> InfoOf(const DeviceBatch& batch) {
  Table<ValueType> info{batch.names, {}};
  for (const DeviceColumn& column : batch.columns) {
    Shape& shape = info.columns.emplace_back(column.type).shape;
    if (!column.offsets) continue;
    shape[0] = kVaries;
    shape = Prepend(column.offsets->type.shape[0] - 1, shape);
  }
  return info;
}

}  // namespace

// An Item is a batch, a note of skipped rows, or the end of an epoch.
struct ToDevice::Item {
  DeviceBatch batch;
  Mark after;  // It is unset for skipped rows.
  std::optional<SkippedRows> skipped_rows;

  bool is_batch() const { return !batch.columns.empty(); }
  bool ends_epoch() const { return !is_batch() && !skipped_rows; }
};

struct ToDevice::Queue {
  explicit Queue(int64_t capacity) : depth(capacity) {}

  bool stopped() const { return stopper != std::thread::id(); }
  bool full() const { return batches >= depth || std::ssize(items) - batches >= kMostNotices; }

  void Push(Item item) {
    batches += item.is_batch() ? 1 : 0;
    items.push_back(std::move(item));
    changed.notify_all();
  }

  Item Pop() {
    Item item = std::move(items.front());
    items.pop_front();
    batches -= item.is_batch() ? 1 : 0;
    changed.notify_all();
    return item;
  }

  // The result is dropped outside the lock, since freeing a GPU's memory may block.
  std::pair<std::deque<Item>, Status> Clear() {
    const std::scoped_lock lock(mutex);
    batches = 0;
    return {std::exchange(items, {}), std::exchange(failure, {})};
  }

  const int64_t depth;
  std::mutex mutex;  // Guards all that follows.
  std::condition_variable_any changed;
  std::deque<Item> items;
  int64_t batches = 0;
  bool started = false;
  bool sending = false;  // The sender's thread is at work.
  Status failure;        // It comes after the items.
  std::thread::id stopper;
};

// While the queue is `sending`, only the sender's thread may read its rows.
class ToDevice::Sender : public IteratorConsumer {
 public:
  Sender(const ToDevice& owner, std::unique_ptr<Device> device)
      : IteratorConsumer(owner.num_epochs_, owner.start_epoch_),
        queue_(owner.queue_),
        device_(std::move(device)),
        label_{Cat("to_device(", owner.device_, ")"), /*depth=*/0, /*threads=*/1} {}

  Device& device() const { return *device_; }
  const std::shared_ptr<Profile>& steps() const { return tree()->profile(); }
  Mark mark() const { return {position(), finished(), last_origins()}; }

  Status Run() {
    while (!finished()) {
      RT_TRY(CheckInterrupt());
      std::unique_lock lock(queue_->mutex);
      RT_TRY(Wait(queue_->changed, lock, [&] { return !queue_->full() && !queue_->stopped(); }));
      lock.unlock();
      RowView view{};
      RT_TRY(GetNext(&view));
      RT_ASSIGN(DeviceBatch batch, view.chunk == nullptr ? DeviceBatch() : Upload(view));
      Push({std::move(batch), mark()});
    }
    return {};
  }

 protected:
  // They count against `max_skipped` only once the reader comes to them.
  Status OnSkipped(const SkippedRows& met) override {
    Push({.skipped_rows = met});
    return {};
  }

  void OnDelivered() override {}  // The rows may still be in the queue.

 private:
  // An interrupt ends the wait, and still the item is not lost.
  void Push(Item item) {
    std::unique_lock lock(queue_->mutex);
    std::ignore =
        Wait(queue_->changed, lock, [&] { return !queue_->full() && !queue_->stopped(); });
    queue_->Push(std::move(item));
  }

  Result<DeviceBatch> Upload(const RowView& view) {
    const auto start = std::chrono::steady_clock::now();
    Chunk row = view.chunk->Slice(view.row, 1);
    DeviceBatch batch{row.names, {}};
    for (const Column& column : row.columns) {
      const std::string& name = batch.names[batch.columns.size()];
      RT_ASSIGN(batch.columns.emplace_back(), UploadColumn(column, name, device_.get()));
    }
    steps()->Add(label_, std::chrono::steady_clock::now() - start, Rows(std::move(row)));
    return batch;
  }

  std::shared_ptr<Queue> queue_;
  std::unique_ptr<Device> device_;
  StepLabel label_;
};

ToDevice::ToDevice(int64_t num_epochs, DeviceName device, int64_t depth, int64_t start_epoch)
    : num_epochs_(num_epochs),
      start_epoch_(start_epoch),
      device_(device),
      queue_(std::make_shared<Queue>(depth)),
      delivered_{{start_epoch, 0}, num_epochs == 0},
      before_(delivered_) {}

Status ToDevice::CheckUsable() const {
  if (generation_ == ForkGeneration()) return {};
  return Status::Misuse("this queue was made before a fork: make a new one in this process");
}

Status ToDevice::ValidateParams() {
  RT_TRY(CheckUsable());
  if (sender_) return failure_;
  RT_ASSIGN(NodePtr plan, root());
  if (queue_->depth < 1) return Status::Invalid("depth must be at least 1, not ", queue_->depth);
  if (const std::optional<Schema>& schema = plan->properties().schema) {
    for (size_t i = 0; i < schema->columns.size(); ++i) {
      const std::optional<ValueType>& type = schema->columns[i];
      if (type) RT_TRY(RefuseAllButNumbers(schema->names[i], type->dtype));
    }
  }
  Result<std::unique_ptr<Device>> device = OpenDevice(device_);
  RT_TRY(device.status().At("cannot use ", device_));
  sender_ = std::make_shared<Sender>(*this, std::move(*device));
  return sender_->Init(std::move(plan));
}

Status ToDevice::Send() {
  RT_TRY(ValidateParams());
  if (thread_ && thread_->stop_requested()) RT_TRY(HaltSender());  // One that Ctrl-C cut short.
  return thread_ ? Status() : Guarded([&] { return StartSender(); });
}

Status ToDevice::StartSender() {
  auto thread = std::make_unique<ThreadGroup>();
  const std::scoped_lock lock(queue_->mutex);
  if (!queue_->failure.ok()) return {};
  thread->Spawn("device", [queue = queue_, sender = sender_] {
    Status status = Guarded([&] { return sender->Run(); });
    const std::scoped_lock ending(queue->mutex);
    queue->failure = std::move(status);
    queue->sending = false;
    queue->changed.notify_all();
  });
  queue_->started = queue_->sending = true;
  thread_ = std::move(thread);
  return {};
}

Status ToDevice::HaltSender() {
  if (!thread_) return {};
  thread_->RequestStop();
  std::unique_lock lock(queue_->mutex);
  RT_TRY(Wait(queue_->changed, lock, [&] { return !queue_->sending; }));
  if (queue_->failure.interrupted()) queue_->failure = {};
  lock.unlock();
  thread_.reset();
  return {};
}

Status ToDevice::Stop() {
  RT_TRY(CheckUsable());
  const std::scoped_lock lock(queue_->mutex);
  if (queue_->started) queue_->stopper = std::this_thread::get_id();
  return {};
}

Status ToDevice::Continue() {
  RT_TRY(CheckUsable());
  const std::scoped_lock lock(queue_->mutex);
  queue_->stopper = {};
  queue_->changed.notify_all();
  return {};
}

Status ToDevice::Await(std::unique_lock<std::mutex>& lock, bool batch) {
  const auto found = [&] { return queue_->batches > 0 || (!batch && !queue_->items.empty()); };
  const auto ended = [&] { return !queue_->sending || queue_->full(); };
  const auto stopped_here = [&] { return queue_->stopper == std::this_thread::get_id(); };
  RT_TRY(clock_.Time(sender_->steps(), [&] {
    return Wait(queue_->changed, lock, [&] { return found() || ended() || stopped_here(); });
  }));
  if (found()) return {};
  if (!ended()) return Status::Misuse("the queue is stopped, and has run empty: resume it");
  return failure_ = queue_->failure;
}

Result<ToDevice::Item> ToDevice::Take() {
  std::unique_lock lock(queue_->mutex);
  RT_TRY(Await(lock, /*batch=*/false));
  return queue_->Pop();
}

Status ToDevice::GetNext(DeviceBatch* batch) {
  *batch = {};
  RT_TRY(ValidateParams());
  if (finished()) return Status::Misuse("the last epoch has ended: ask for more epochs");
  RT_TRY(Send());
  if (const Status status = sender_->device().Recycle(); !status.ok()) {
    return failure_ = status.At(device_);
  }
  RT_ASSIGN(Item item, Take());
  while (item.skipped_rows) {
    RT_TRY(failure_ = Log(*item.skipped_rows));
    RT_TRY(CheckInterrupt());
    RT_ASSIGN(item, Take());
  }
  if (item.is_batch()) last_info_ = InfoOf(item.batch);
  if (!item.is_batch()) item.after.origins = delivered_.origins;
  before_ = std::exchange(delivered_, item.after);
  before_.position.Release();
  *batch = std::move(item.batch);
  return {};
}

void ToDevice::PutBack(DeviceBatch batch) {
  const std::scoped_lock lock(queue_->mutex);
  queue_->items.push_front({std::move(batch), std::exchange(delivered_, before_)});
  ++queue_->batches;
}

Status ToDevice::GetDataInfo(Table<ValueType>* info) {
  RT_TRY(ValidateParams());
  std::unique_lock lock(queue_->mutex);
  if (!queue_->started) return Status::Misuse("nothing has been sent yet: call send first");
  lock.unlock();
  RT_TRY(Send());
  lock.lock();
  RT_TRY(Await(lock, /*batch=*/true));
  const auto next = std::ranges::find_if(queue_->items, &Item::is_batch);
  *info = next == queue_->items.end() ? last_info_ : InfoOf(next->batch);
  return info->columns.empty() ? Status::Invalid("the dataset has no rows to describe") : Status();
}

Status ToDevice::SkipEpoch() {
  RT_TRY(ValidateParams());
  RT_TRY(HaltSender());
  const std::optional<Origins> origins = delivered_.origins;  // No batch is delivered here.
  std::unique_lock lock(queue_->mutex);
  while (!queue_->items.empty()) {
    if (const Item item = queue_->Pop(); item.ends_epoch()) {
      delivered_ = item.after;
      delivered_.origins = origins;
      return {};
    }
  }
  lock.unlock();
  queue_->Clear();  // Of a failure in the part that is left out.
  RT_TRY(sender_->SkipEpoch());
  delivered_ = sender_->mark();
  delivered_.origins = origins;
  return {};
}

Status ToDevice::Seek(const IteratorConsumer::Position& position, const Progress& replayed,
                      std::string cursor) {
  RT_TRY(ValidateParams());
  RT_TRY(HaltSender());
  queue_->Clear();
  // Even an interrupted seek has moved, and a signal handler may ask meanwhile.
  delivered_ = {position, false};
  Status status = sender_->Seek(position, replayed, std::move(cursor));
  delivered_ = sender_->mark();
  return status;
}

Status ToDevice::Pass(int64_t steps, const Progress& replayed) {
  RT_TRY(ValidateParams());
  if (thread_) return Status::Misuse("the queue has started: make a new one");
  Status status = sender_->Pass(steps, replayed);
  delivered_ = sender_->mark();
  return status;
}

bool ToDevice::Ready() const {
  // Any call to a GPU's driver may block.
  if (device_ != DeviceName() || !CheckUsable().ok()) return false;
  const std::scoped_lock lock(queue_->mutex);
  return thread_ && !thread_->stop_requested() && !queue_->items.empty() &&
         !queue_->items.front().skipped_rows;
}

Status ToDevice::Terminate() {
  if (!CheckUsable().ok()) {
    // The sender's thread is not in this process, and may have left anything half done.
    std::ignore = thread_.release();
    std::ignore = new std::pair(queue_, std::move(sender_));
    return TreeConsumer::Terminate();
  }
  thread_.reset();
  queue_->Clear();  // Before the device, which then frees all their memory at once.
  failure_ = {};
  sender_.reset();
  return TreeConsumer::Terminate();
}

}  // namespace rowtree
