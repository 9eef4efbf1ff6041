// Reading rows one by one, epoch after epoch.
#pragma once

#include "rowtree/consumers/tree_consumer.h"
#include "rowtree/core/tensor.h"

namespace rowtree {

class IteratorConsumer : public TreeConsumer {
 public:
  // -1 epochs go on for ever, unless the dataset is empty.
  explicit IteratorConsumer(int64_t num_epochs = -1, int64_t start_epoch = 0)
      : epoch_(start_epoch),
        end_epoch_(num_epochs < 0 ? kEndless : AddCounts(start_epoch, num_epochs)) {}

  // An empty row ends an epoch, and the next call starts the next. A call after the last fails.
  Status GetNextAsVector(std::vector<Tensor>* row);
  Status GetNextAsMap(std::unordered_map<std::string, Tensor>* row);
  Status GetNextAsOrderedPair(std::vector<std::pair<std::string, Tensor>>* row);

  // The same without copying anything: `chunk` is null at the end of an epoch, and is otherwise
  // valid until the next call. Its rows come one after another, from row 0.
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

  // The rows of an epoch that have been delivered, and the holes among them.
  struct Position {
    int64_t epoch;
    int64_t rows;
  };
  Position position() const { return {epoch_, passed_ + row_}; }

  // Goes on from a position that the same plan once had, and waits until the next row is at hand.
  // `replayed` is told meanwhile of the rows that a streamed plan must read again.
  Status Seek(Position position, const Progress& replayed = nullptr);

  struct Timing {
    std::vector<Profile::Step> steps;
    std::chrono::nanoseconds waited;   // For rows, by the caller.
    std::chrono::nanoseconds elapsed;  // From the first wait to the last.
  };
  Timing profile() const;

  // Leaves out the rest of this epoch.
  Status SkipEpoch();

  // Whether the next call is sure to return at once.
  bool Ready() const;

  // The epoch that the next call reads.
  int64_t epoch() const { return epoch_; }
  bool finished() const { return epoch_ == end_epoch_; }

  Status Terminate() override;

 private:
  Result<TreeAdapter*> UsableAdapter() const;
  Status Await(TreeAdapter* tree);
  Status NextChunk();
  void EndEpoch();

  int64_t epoch_;
  int64_t end_epoch_;
  int empty_epochs_ = 0;
  uint64_t generation_ = ForkGeneration();
  bool started_ = false;  // Of this epoch.
  Rows rows_;             // After `chunk_`.
  Chunk chunk_;
  int64_t row_ = 0;
  int64_t passed_ = 0;  // Rows before `chunk_`.
  int64_t again_ = 0;   // How many of them the tree is yet to give again.

  std::shared_ptr<const Profile> profile_;
  std::chrono::nanoseconds waited_{};
  std::chrono::steady_clock::time_point first_wait_;
  std::chrono::steady_clock::time_point last_wait_;
  Progress replayed_;
};

}  // namespace rowtree
