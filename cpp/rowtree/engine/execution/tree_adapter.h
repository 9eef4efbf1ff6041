// A TreeAdapter optimizes a plan, lowers it to a tree of readers, and runs that tree.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/engine/plan/trail.h"

namespace rowtree {

// It owns one tree at a time, and only one thread may use it at a time. After a fork, the child may
// only call `Stop`.
class TreeAdapter {
 public:
  explicit TreeAdapter(NodePtr root, Purpose purpose = Purpose::kDeliver)
      : root_(std::move(root)), purpose_(purpose) {}
  TreeAdapter(const TreeAdapter&) = delete;
  TreeAdapter& operator=(const TreeAdapter&) = delete;
  ~TreeAdapter() { Stop(); }

  const NodePtr& root() const { return root_; }

  // The profile covers every tree that it has run.
  const std::shared_ptr<Profile>& profile() const { return profile_; }

  // Starts a new tree, which reads one epoch from row `first`, and stops any earlier one.
  Status Start(uint64_t epoch_key, int64_t first = 0, Progress replayed = nullptr,
               Trail trail = {});
  bool running() const { return tree_ != nullptr; }
  const Status& failure() const { return failure_; }

  // Appends 1 to `max_rows` rows. All but holes have the columns of the first row. At the end it
  // appends none and stops the tree. A failure comes with no rows. Unless it is an interruption, it
  // stops the tree, and every later call returns it again.
  Status Next(int64_t max_rows, Rows* out);
  bool Ready() const { return running() && !forked() && tree_->Ready(); }

  void Stop();
  // Stops the tree as if reading had failed with `failure`, and returns that.
  Status Fail(Status failure);

 private:
  bool forked() const { return generation_ != ForkGeneration(); }
  Status Read(int64_t max_rows, Rows* out);

  NodePtr root_;
  Purpose purpose_;
  std::shared_ptr<Profile> profile_ = std::make_shared<Profile>();
  ReaderPtr tree_;
  uint64_t generation_ = 0;
  std::optional<Names> names_;
  Status failure_;
};

// Reads epoch 0 of `input` with `last_step` on top, so that the step's work is done in parallel.
// Calls `use` with each resulting chunk, in order, on the caller's thread.
Status Drain(const NodePtr& input, OperationPtr last_step,
             const std::function<Status(const Chunk&)>& use);

}  // namespace rowtree
