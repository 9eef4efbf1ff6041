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
  Status NextChunk();

  int64_t epoch_;
  int64_t end_epoch_;
  int empty_epochs_ = 0;
  uint64_t generation_ = ForkGeneration();
  Rows rows_;  // After `chunk_`.
  Chunk chunk_;
  int64_t row_ = 0;
};

}  // namespace rowtree
