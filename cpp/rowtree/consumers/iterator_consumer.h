// Reading rows one by one, epoch after epoch.
#pragma once

#include "rowtree/consumers/tree_consumer.h"
#include "rowtree/consumers/wait_clock.h"
#include "rowtree/data/tensor.h"

namespace rowtree {

class IteratorConsumer : public TreeConsumer {
 public:
  // With -1 epochs it goes on for ever, unless the dataset is empty.
  explicit IteratorConsumer(int64_t num_epochs = -1, int64_t start_epoch = 0)
      : epoch_(start_epoch),
        end_epoch_(num_epochs < 0 ? kEndless : AddCounts(start_epoch, num_epochs)) {}

  Status Init(NodePtr root) override;

  // These return the next row. An empty row ends an epoch, and the next call starts the next epoch.
  // A call after the last epoch fails.
  Status GetNextAsVector(std::vector<Tensor>* row);
  Status GetNextAsMap(std::unordered_map<std::string, Tensor>* row);
  Status GetNextAsOrderedPair(std::vector<std::pair<std::string, Tensor>>* row);

  // GetNext does the same without copying. `chunk` is null at the end of an epoch, and otherwise
  // stays valid until the next call. A chunk's rows are returned in order, from row 0.
  struct RowView {
    const Chunk* chunk;
    int64_t row;
  };
  Status GetNext(RowView* view) {
    if (row_ == chunk_.size() || generation_ != ForkGeneration()) RT_TRY(NextChunk());
    *view = row_ < chunk_.size() ? RowView{&chunk_, row_++} : RowView{};
    return {};
  }

  // Gives back the row that `GetNext` just gave.
  void PutBack() { --row_; }

  // Returns the origins of the row that was delivered last, as its row 0. They outlast its epoch.
  std::optional<Origins> last_origins() const;

  // A Position counts the rows of an epoch that have been delivered, and the holes among them.
  struct Position {
    int64_t epoch;
    int64_t rows;
    Trail trail = {};  // Of the tree that got there.
    // The cursor of a seek, if nothing has been delivered since.
    std::optional<std::string> loaded = std::nullopt;

    // Returns what spares a seek to here the reading of earlier rows.
    std::string Cursor() const { return loaded ? *loaded : trail.CursorAt(rows - 1); }
    // Promises that no earlier position will be asked for its cursor.
    void Release() const { trail.Release(rows - 1); }
  };
  // The limit of a seek, which leaves room to count on.
  static constexpr int64_t kMostRows = int64_t{1} << 62;
  Position position() const {
    const int64_t rows = passed_ + row_;
    return {epoch_, rows, trail_, rows == sought_ ? std::optional(cursor_) : std::nullopt};
  }

  // Resumes from a position that the same plan once had, and waits until the next row is ready.
  // Meanwhile `replayed` is told of the rows that must be read again, which a `cursor` makes few.
  Status Seek(const Position& position, const Progress& replayed = nullptr,
              std::string cursor = "");

  // Goes past the first `steps` rows that it would deliver, through as many epochs as they take, or
  // to the end. It seeks where the plan allows. Call it before anything is read.
  Status Pass(int64_t steps, const Progress& replayed = nullptr);

  Timing profile() const { return clock_.timing(); }

  // Leaves out the rest of this epoch, and any failure that lies in it.
  Status SkipEpoch();

  // Returns whether the next call is sure not to block.
  bool Ready() const;

  // Returns the epoch that the next call reads.
  int64_t epoch() const { return epoch_; }
  bool finished() const { return epoch_ == end_epoch_; }

  Status Terminate() override;

 protected:
  // It is called for skipped rows, in order, before the row that follows them is delivered.
  virtual Status OnSkipped(const SkippedRows& met) { return Log(met); }
  // It is called between two chunks, when all rows so far have been delivered.
  virtual void OnDelivered() { trail_.Release(passed_ - 1); }

 private:
  Status CheckUsable() const;
  Status Await();
  Status NextChunk();
  void EndEpoch();
  Status PassByReading(int64_t steps, const Progress& replayed);
  void DropChunk();

  int64_t epoch_;
  int64_t end_epoch_;
  int empty_epochs_ = 0;
  uint64_t generation_ = ForkGeneration();
  bool started_ = false;  // Of this epoch.
  Rows rows_;             // After `chunk_`.
  Chunk chunk_;
  int64_t row_ = 0;
  Chunk last_;            // The last row before `chunk_`, without its columns.
  int64_t passed_ = 0;    // Rows before `chunk_`.
  int64_t again_ = 0;     // How many of those the tree will give again after a seek.
  bool passing_ = false;  // `Pass` is at work.
  int64_t sought_ = 0;    // Where the last seek went.
  std::string cursor_;    // The tree of this epoch starts from it.
  Trail trail_;

  WaitClock clock_;
  Progress replayed_;
};

}  // namespace rowtree
