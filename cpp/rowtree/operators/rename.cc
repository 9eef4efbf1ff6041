#include "rowtree/operators/rename.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/engine/plan/stored_lengths.h"

namespace rowtree {
namespace {

class RenameOperation : public KernelOperation, public Prunable, public KeepsLengths {
 public:
  RenameOperation(Names from, Names to) : from_(std::move(from)), to_(std::move(to)) {}

  std::string Identify() const override {
    return Cat("rename(", NamesText(from_.list()), " to ", NamesText(to_.list()), ")");
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    return out->schema ? Apply(&out->schema->names) : Status();
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    NameList needs = wanted.list();
    NameList from;
    NameList to;
    for (std::string& name : needs) {
      if (const size_t index = to_.IndexOf(name); index != Names::kAbsent) {
        to.push_back(std::exchange(name, from_[index]));
        from.push_back(name);
      }
    }
    return Pruning{needs, std::make_shared<RenameOperation>(*Names::Make(from), *Names::Make(to)),
                   from.empty()};
  }

  std::string NameInInput(const std::string& column) const override {
    const size_t index = to_.IndexOf(column);
    return index == Names::kAbsent ? column : from_[index];
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    return ForEachChunk([*this](Chunk chunk, Rows* out) -> Status {
      if (const Status status = Apply(&chunk.names); !status.ok()) return status.At(Describe());
      out->Append(std::move(chunk));
      return {};
    });
  }

 private:
  Status Apply(Names* names) const {
    NameList renamed = names->list();
    for (size_t i = 0; i < from_.size(); ++i) {
      RT_ASSIGN(const size_t index, names->Find(from_[i]));
      renamed[index] = to_[i];
    }
    RT_ASSIGN(*names, Names::Make(std::move(renamed)));
    return {};
  }

  Names from_;
  Names to_;
};

}  // namespace

Result<NodePtr> Rename(NodePtr input, Names from, Names to) {
  if (from.size() != to.size())
    return Status::Invalid("rename: give one new name for each old one");
  return MakeNode<RenameOperation>({std::move(input)}, std::move(from), std::move(to));
}

}  // namespace rowtree
