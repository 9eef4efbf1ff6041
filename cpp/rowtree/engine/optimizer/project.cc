#include "rowtree/engine/optimizer/project.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/engine/plan/stored_lengths.h"

namespace rowtree {
namespace {

class Projection : public KernelOperation, public Prunable, public KeepsLengths {
 public:
  explicit Projection(Names columns) : columns_(std::move(columns)) {}

  std::string Identify() const override { return Cat("project(", NamesText(columns_.list()), ")"); }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    if (out->schema && out->schema->names.contains("label") && !columns_.contains("label")) {
      out->labels_unstated = false;
    }
    RT_ASSIGN(out->schema, out->schema ? out->schema->Select(columns_) : UntypedSchema(columns_));
    return {};
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    return Pruning{.needs = wanted.list(), .needless = true};
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    return ForEachChunk([columns = columns_](const Chunk& chunk, Rows* out) -> Status {
      Result<Table<Column>> selected = chunk.Select(columns);
      RT_TRY(selected.status().At("project"));
      out->Append(Chunk{std::move(*selected), chunk.ids});
      return {};
    });
  }

 private:
  Names columns_;
};

}  // namespace

OperationPtr ProjectOperation(Names columns) {
  return std::make_shared<Projection>(std::move(columns));
}

bool IsProjection(const DatasetNode& node) { return node.As<Projection>() != nullptr; }

Result<NodePtr> Project(NodePtr input, NameList columns) {
  if (columns.empty()) return Status::Invalid("project: name at least one column");
  RT_ASSIGN(Names names, Names::Make(std::move(columns)));
  return DatasetNode::Make(ProjectOperation(std::move(names)), {std::move(input)});
}

}  // namespace rowtree
