#include "rowtree/operators/slice.h"

#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/plan/order_operation.h"
#include "rowtree/engine/plan/sinking.h"
#include "rowtree/operators/picking.h"

namespace rowtree {
namespace {

class TakeOperation : public OrderOperation {
 public:
  explicit TakeOperation(int64_t count, bool is_shard = false)
      : count_(count), is_shard_(is_shard) {}

  std::string Identify() const override { return Cat("take(", count_, ")"); }
  Traits traits() const override {
    return {.role = Traits::Role::kOrder, .seek = Traits::Seek::kDirect};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->NotePositional();
    out->endless = false;
    out->sharded |= is_shard_;
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    return CountRows(node->input(), counting.UpTo(std::min(counting.cap, count_)));
  }

  OperationPtr BeforeMerging(int64_t group) const override {
    return std::make_shared<TakeOperation>(MultiplyCounts(count_, group));
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    if (first >= count_) return KeepFirst(nullptr, 0);
    RT_ASSIGN(ReaderPtr input, OpenReader(node->input(), context, epoch_key, first));
    return KeepFirst(std::move(input), count_ - first);
  }

 private:
  Result<RowMapping> MapRows(const NodePtr& /*node*/, int64_t /*size*/) const override {
    return std::identity();
  }

  int64_t count_;
  bool is_shard_;
};

// Keeps rows `first`, `first + step` and so on.
class Stride : public OrderOperation, public PicksPositions {
 public:
  Stride(int64_t first, int64_t step) : first_(first), step_(step) {}

  Traits traits() const final {
    return {.role = Traits::Role::kOrder,
            .index = Traits::Index::kHelps,
            .seek = Traits::Seek::kDirect};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->NotePositional();
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const final {
    const int64_t cap = AddCounts(first_, MultiplyCounts(counting.cap, step_));
    RT_ASSIGN(const int64_t rows, CountRows(node->input(), counting.UpTo(cap)));
    return rows == kEndless ? kEndless : DivideUp(std::max<int64_t>(rows - first_, 0), step_);
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const final {
    const auto row_below = [start = first_, step = step_](int64_t row) {
      return AddCounts(start, MultiplyCounts(row, step));
    };
    // A fresh epoch reads its way to the first row, since seeking might build an index.
    RT_ASSIGN(ReaderPtr input,
              OpenReader(node->input(), context.With(context.trail.Through(row_below)), epoch_key,
                         first == 0 ? 0 : row_below(first)));
    return KeepFrom(std::move(input), first == 0 ? first_ : 0);
  }

  Result<std::function<bool(int64_t)>> Keeps(const NodePtr& /*node*/) const final {
    return [first = first_, step = step_](int64_t position) {
      return position >= first && (position - first) % step == 0;
    };
  }

 protected:
  int64_t first() const { return first_; }
  int64_t step() const { return step_; }

 private:
  ReaderPtr KeepFrom(ReaderPtr input, int64_t start) const {
    return KeepPositions(std::move(input), [next = start, step = step_](int64_t position) mutable {
      if (position != next) return false;
      next = AddCounts(next, step);
      return true;
    });
  }

  Result<RowMapping> MapRows(const NodePtr& /*node*/, int64_t /*size*/) const final {
    return [first = first_, step = step_](RowId id) {
      return RowId{AddCounts(first, MultiplyCounts(id.row, step)), id.epoch_key};
    };
  }

  int64_t first_;
  int64_t step_;
};

class SkipOperation : public Stride {
 public:
  explicit SkipOperation(int64_t count) : Stride(count, 1) {}

  std::string Identify() const override { return Cat("skip(", first(), ")"); }

  OperationPtr BeforeMerging(int64_t group) const override {
    return std::make_shared<SkipOperation>(MultiplyCounts(first(), group));
  }
};

class ShardOperation : public Stride {
 public:
  using Stride::Stride;

  std::string Identify() const override { return Cat("shard(", step(), ", ", first(), ")"); }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    if (out->by_process.order) {
      return Status::Invalid("the input's order has no stated seed, so shards in other processes ",
                             "would overlap: pass seed= to the random step, or call rt.set_seed");
    }
    out->sharded |= step() > 1;
    return Stride::Infer(inputs, out);
  }
};

}  // namespace

Result<NodePtr> Take(NodePtr input, int64_t count, bool is_shard) {
  RT_TRY(CheckAtLeast("take: the count", count, 0));
  return MakeNode<TakeOperation>({std::move(input)}, count, is_shard);
}

Result<NodePtr> Skip(NodePtr input, int64_t count) {
  RT_TRY(CheckAtLeast("skip: the count", count, 0));
  if (count > 0) RT_TRY(CheckNotReshuffled(input->properties()).At("skip(", count, ")"));
  return MakeNode<SkipOperation>({std::move(input)}, count);
}

Result<NodePtr> Shard(NodePtr input, int64_t count, int64_t index) {
  RT_TRY(CheckAtLeast("shard: the count", count, 1));
  if (index < 0 || index >= count) {
    return Status::Invalid("shard: the index must be 0 to ", count - 1, ", not ", index);
  }
  return MakeNode<ShardOperation>({std::move(input)}, index, count);
}

}  // namespace rowtree
