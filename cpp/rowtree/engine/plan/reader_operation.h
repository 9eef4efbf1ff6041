// The base of operations that read their inputs in order, and may keep state from row to row.
#pragma once

#include <atomic>
#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/engine/plan/trail.h"

namespace rowtree {

// The readers of one execution tree share a Context.
struct Context {
  Purpose purpose = Purpose::kDeliver;
  std::shared_ptr<Profile> profile = std::make_shared<Profile>();
  // It is called, on any thread, with the number of rows that were read only to get past them.
  Progress replayed = nullptr;
  // The number of open stages, which divide the memory limit among themselves.
  std::shared_ptr<std::atomic<int>> stages = std::make_shared<std::atomic<int>>(0);
  // The checkpoints of the reader that is opened with this context.
  Trail trail = {};
  // If true, stages and prefetchers start no threads, and work on the thread that asks for rows.
  bool serial = false;

  Context With(Trail other) const {
    Context context = *this;
    context.trail = std::move(other);
    return context;
  }
  // Returns the context in which a reader that has checkpoints opens an input.
  Context ForInput(int64_t input, Trail::RowMap map = nullptr) const {
    return With(trail.Input(input, std::move(map)));
  }
};

class ReaderOperation : public Operation {
 public:
  // Returns a reader of one epoch, which holds all the state. Open the inputs with OpenReader
  // (execution/lower.h). If they may have skipped rows, see CarrySkipped
  // (execution/skip_handling.h).
  //
  // `first` is the row to start at, and may be past the end. It is always 0 unless the traits have
  // a `seek` or `checkpoints`, so an operation that ignores it still resumes correctly.
  virtual Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                                 int64_t first) const = 0;
};

}  // namespace rowtree
