#include "rowtree/operators/select.h"

#include "rowtree/data/cast.h"
#include "rowtree/data/nulls.h"
#include "rowtree/engine/optimizer/passes.h"
#include "rowtree/engine/optimizer/project.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/operators/picking.h"

namespace rowtree {
namespace {

Status CheckIndex(int64_t index, int64_t size) {
  RT_TRY(CheckAtLeast("select: an index", index, 0));
  if (index < size) return {};
  return Status::Invalid("select: there is no row ", index, ": the input has ", size, " rows");
}

bool HasDuplicates(const Array<int64_t>& indices) {
  std::vector<int64_t> sorted(indices.begin(), indices.end());
  std::ranges::sort(sorted);
  return std::ranges::adjacent_find(sorted) != sorted.end();
}

class SelectOperation : public PickOperation {
 public:
  SelectOperation(Array<int64_t> indices, Picker picker)
      : indices_(std::move(indices)), duplicates_(HasDuplicates(indices_)), picker_(picker) {}

  std::string Describe() const override { return Cat("select(", indices_.size(), " indices)"); }
  std::string Identify() const override {
    return Cat("select(", indices_.size(), " indices)", ChecksumText(indices_));
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->NotePositional();
    out->endless = false;
    out->duplicates |= duplicates_;
    return CheckPickable(*out);
  }

  Result<int64_t> Count(const NodePtr& /*node*/, const Counting& /*counting*/) const override {
    return indices_.size();
  }

  Status CheckIndices(int64_t size) const {
    for (const int64_t index : indices_) RT_TRY(CheckIndex(index, size));
    return {};
  }

 private:
  Result<RowMapping> MapRows(const NodePtr& /*node*/, int64_t size) const override {
    RT_TRY(CheckIndices(size));
    return [indices = indices_, pick = picker_](RowId id) { return pick(id, indices[id.row]); };
  }

  Array<int64_t> indices_;
  bool duplicates_;
  Picker picker_;
};

// Its input is the indices, so other order operations sink below it and move only those.
class SelectByOperation : public KernelOperation, public Prunable {
 public:
  explicit SelectByOperation(NodePtr target) : target_(std::move(target)) {}

  std::string Identify() const override { return "select by index from"; }
  NodePtr subplan() const override { return target_; }
  Traits traits() const override {
    return {.role = Traits::Role::kMap, .workers = target_->properties().workers};
  }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    const Properties& target = inputs.back();
    RT_TRY(CheckPickable(target));
    out->by_epoch.order |= out->by_epoch.values;
    out->by_process.order |= out->by_process.values;
    out->Join(target);
    out->NotePositional();
    out->schema = target.schema;
    return {};
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    RT_ASSIGN(NodePtr projected, target_->Rewrite(ProjectOperation(wanted), {target_}));
    RT_ASSIGN(NodePtr pruned, OptimizeForFetching(std::move(projected)));
    return Pruning{.replacement = std::make_shared<SelectByOperation>(std::move(pruned))};
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    RT_ASSIGN(const int64_t size, CountRows(target_, {Effort::kIndex}));
    RT_ASSIGN(Fetcher fetch, target_->OpenFetcher());
    return [fetch = std::move(fetch), size, pick = Picker(target_)](const Rows& rows,
                                                                    Rows* out) -> Status {
      std::vector<RowId> picks;
      Status status = ReadPicks(rows, size, pick, &picks);
      if (!picks.empty()) RT_TRY(fetch(picks, out));
      return status;
    };
  }

 private:
  static Status ReadPicks(const Rows& rows, int64_t size, Picker pick, std::vector<RowId>* picks) {
    for (const Chunk& chunk : rows.chunks()) {
      if (chunk.columns.size() != 1 || chunk.columns[0].rank() != 0 ||
          !IsInteger(chunk.columns[0].dtype())) {
        return Status::Invalid("select: the indices must be one column with one integer a row");
      }
      Column indices;
      const Status cast = CastColumn(chunk.columns[0], DType::kInt64, &indices);
      for (int64_t row = 0; row < indices.size(); ++row) {
        if (indices.IsNull(row)) return NullError(indices, row, chunk.names[0], "an index");
        const int64_t index = indices.numbers<int64_t>(row)[0];
        RT_TRY(CheckIndex(index, size));
        picks->push_back(pick(chunk.ids[row], index));
      }
      RT_TRY(cast.At("select"));
    }
    return {};
  }

  NodePtr target_;
};

}  // namespace

Result<NodePtr> Select(NodePtr input, Array<int64_t> indices) {
  RT_TRY(CheckNotReshuffled(input->properties()).At("select"));
  auto operation = std::make_shared<SelectOperation>(std::move(indices), Picker(input));
  const Result<int64_t> size = CountRows(input, {Effort::kFree});
  RT_TRY(operation->CheckIndices(size.ok() ? *size : kEndless));
  return DatasetNode::Make(std::move(operation), {std::move(input)});
}

Result<NodePtr> SelectBy(NodePtr input, NodePtr indices) {
  RT_TRY(CheckNotReshuffled(input->properties()).At("select"));
  return MakeNode<SelectByOperation>({std::move(indices)}, std::move(input));
}

}  // namespace rowtree
