#include "rowtree/operators/fill_null.h"

#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/kernel_operation.h"

namespace rowtree {
namespace {

// Returns how many rows, from the first, agree in which of their objects are null. Python's None
// takes the type of its fill, so it cannot share a column with objects any longer.
int64_t CountAlike(const Chunk& chunk) {
  int64_t rows = chunk.size();
  for (const Column& column : chunk.columns) {
    if (column.dtype() != DType::kObject || !column.nullable()) continue;
    for (int64_t row = 1; row < rows; ++row) {
      if (column.IsNull(row) != column.IsNull(0)) rows = row;
    }
  }
  return rows;
}

class FillNullOperation : public KernelOperation, public ForwardsColumns {
 public:
  FillNullOperation(Fills fills, bool checks_names)
      : fills_(std::move(fills)), checks_names_(checks_names) {}

  std::string Identify() const override { return Cat("fill_null(...", fills_.Identify(), ")"); }
  std::string Describe() const override { return "fill_null()"; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* /*out*/) const override {
    return {};
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    return ForEachChunk(
        [*this](Chunk chunk, Rows* out) { return Run(std::move(chunk), out).At(Describe()); });
  }

 private:
  Status Run(Chunk chunk, Rows* out) const {
    if (checks_names_) RT_TRY(fills_.Fit(UntypedSchema(chunk.names)).status());
    for (Rows rows(std::move(chunk)); !rows.empty();) {
      Chunk alike = rows.TakeFront(CountAlike(rows.chunks()[0])).chunks()[0];
      RT_TRY(fills_.Apply(&alike));
      out->Append(std::move(alike));
    }
    return {};
  }

  Fills fills_;
  bool checks_names_;  // The columns were not known when the step was added.
};

}  // namespace

Result<NodePtr> FillNull(NodePtr input, const Fills& fills) {
  const bool known = input->properties().schema.has_value();
  return MakeNode<FillNullOperation>({std::move(input)}, fills, !known);
}

}  // namespace rowtree
