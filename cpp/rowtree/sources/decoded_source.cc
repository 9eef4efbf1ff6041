#include "rowtree/sources/decoded_source.h"

#include "rowtree/engine/optimizer/project.h"
#include "rowtree/engine/plan/identity.h"
#include "rowtree/engine/plan/kernel_operation.h"

namespace rowtree {
namespace {

using LocatePtr = std::shared_ptr<const LocateRecords>;

class DecodeRecords : public KernelOperation {
 public:
  DecodeRecords(LocatePtr locate, Decoding decoding)
      : locate_(std::move(locate)), decoding_(std::move(decoding)) {}

  std::string Identify() const override {
    return Cat(decoding_.step, "(", NamesText(decoding_.schema.names.list()), ")");
  }
  Traits traits() const override {
    return {.role = decoding_.role, .skips = !!locate_->files().on_error()};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->schema = decoding_.schema;
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    return CountRows(node->input(), counting);
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    return [*this](Rows references, Rows* out) {
      const auto decode = [&](const Records& records, Rows* made) -> Status {
        Rows rows;
        const Status status = decoding_.decode(records, decoding_.schema.names, &rows);
        RT_TRY(records.CheckIntact(locate_->files().files()));
        made->Append(std::move(rows));
        return status.ok() ? records.status() : status;
      };
      const RecordFiles& files = locate_->files();
      if (decoding_.leaves_holes) return decode(Records(files, std::move(references)), out);
      const Status status = DecodeOrSkip(files, std::move(references), decode, out);
      // A column that the first records lack is a fault of the data, but no row is skipped for it.
      return status.code() == Status::Code::kMisuse ? Status::DataError(status.details()) : status;
    };
  }

 private:
  LocatePtr locate_;
  Decoding decoding_;
};

class DecodedSource : public ExpandedSource,
                      public Prunable,
                      public Choosable,
                      public IdentifiesTypes {
 public:
  DecodedSource(LocatePtr locate, Decoding decoding)
      : locate_(std::move(locate)), decoding_(std::move(decoding)) {}

  std::string Describe() const override { return decoding_.source; }
  std::string Identify() const override { return decoding_.identity; }
  NameList IdentifyTypes() const override {
    const Schema schema = decoding_.identified_schema.value_or(decoding_.schema);
    NameList texts;
    for (const auto& type : schema.columns) texts.push_back(type ? Cat(*type) : "any");
    return texts;
  }
  Traits traits() const override { return {.skips = !!locate_->files().on_error()}; }
  Result<Origin> origin() const override { return Origin{locate_->files().files()}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->schema = decoding_.schema;
    out->access = locate_->files().indexed() ? Access::kIndexed : Access::kStreamed;
    return {};
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    if (wanted == decoding_.schema.names) return Pruning{};
    return Keep(decoding_, wanted);
  }

  Result<Pruning> Choose(const Names& wanted) const override {
    if (!decoding_.decode_chosen) return Pruning{};
    Decoding chosen = decoding_;
    chosen.decode = chosen.decode_chosen;
    return Keep(std::move(chosen), wanted);
  }

  Result<NodePtr> Expand(const NodePtr& node) const override {
    RT_ASSIGN(NodePtr references, node->Rewrite(locate_, {}));
    return node->Rewrite(std::make_shared<DecodeRecords>(locate_, decoding_),
                         {std::move(references)});
  }

 private:
  Result<Pruning> Keep(Decoding decoding, const Names& wanted) const {
    RT_ASSIGN(decoding.schema, decoding.schema.Select(wanted));
    return Pruning{.replacement = std::make_shared<DecodedSource>(locate_, std::move(decoding))};
  }

  LocatePtr locate_;
  Decoding decoding_;
};

}  // namespace

Result<NodePtr> MakeDecodedSource(LocatePtr locate, Decoding decoding) {
  return MakeNode<DecodedSource>({}, std::move(locate), std::move(decoding));
}

}  // namespace rowtree
