#include "rowtree/operators/packing/pack.h"

#include "rowtree/data/cast.h"
#include "rowtree/data/job_budget.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/execution/skip_handling.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/operators/packing/pack_fetcher.h"
#include "rowtree/operators/packing/pack_readers.h"
#include "rowtree/transforms/array/numeric.h"

namespace rowtree {
namespace {

constexpr int64_t kMaxLength = std::numeric_limits<int32_t>::max();

std::string PackOptionsText(const PackOptions& options) {
  constexpr std::array kWhole = {", split=False", ", split=False, too_long='truncate'",
                                 ", split=False, too_long='drop'"};
  return Cat(options.pad ? ", pad=" + ScalarText(*options.pad) : "", options.pads.Text(),
             options.whole ? kWhole[static_cast<size_t>(*options.whole)] : "",
             options.labels ? ", labels=" + Quote(*options.labels) : "");
}

class PackOperation : public ReaderOperation,
                      public Fetchable,
                      public Prunable,
                      public UsesLengths,
                      public Lanewise {
 public:
  PackOperation(PackedLayout layout, const PackOptions& options)
      : layout_(std::make_shared<const PackedLayout>(std::move(layout))),
        whole_(options.whole),
        options_text_(PackOptionsText(options)) {}

  std::string Identify() const override {
    return Cat("pack(", NamesText(layout_->inputs.list()), ", ", layout_->length, options_text_,
               ")");
  }
  Traits traits() const override { return {.checkpoints = true}; }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    const Properties& input = inputs[0];
    out->NoteSelective();
    out->numbers_recur = true;
    out->NotePositional();
    out->batch_size = 1;
    if (whole_) out->NoteSelective();  // How well the rows fit depends on their order.
    // An index needs a count that holds for every epoch.
    if (!whole_ && HasLengths(input, layout_->inputs.list()) &&
        (input.endless || !input.by_epoch.values)) {
      out->access = input.access;
    }
    RT_ASSIGN(out->schema, PackedSchema(input.schema));
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    if (node->properties().access == Access::kStreamed || counting.effort < Effort::kIndex) {
      return DryRun(node, counting);
    }
    RT_ASSIGN(const PackFetcher fetcher, PackFetcher::Open(node->input(), layout_, index_));
    return fetcher.Count();
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    if (wanted.contains("segment_ids") || wanted.contains("positions")) {
      return Pruning{layout_->inputs.list()};
    }
    PackedLayout plain = *layout_;
    plain.outputs = plain.inputs;
    const auto pruned = std::make_shared<PackOperation>(*this);
    pruned->layout_ = std::make_shared<const PackedLayout>(std::move(plain));
    return Pruning{layout_->inputs.list(), pruned};
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    RT_ASSIGN(const Checkpoint from, context.trail.Start(*node, first, {0, {0}, {0}}));
    const auto pack = [&](ReaderPtr good) {
      PackReading reading{layout_, Describe(), context.trail, from, node->properties().endless};
      return whole_ ? PackByBestFit(std::move(good), std::move(reading), *whole_)
                    : PackByCutting(std::move(good), reading);
    };
    RT_ASSIGN(ReaderPtr reader,
              CarrySkipped(node->input(), context.ForInput(0), epoch_key, from.inputs[0], pack));
    return Replay(std::move(reader), first - from.row, context);
  }

  Result<Fetcher> OpenFetcher(const NodePtr& node) const override {
    RT_ASSIGN(PackFetcher fetcher, PackFetcher::Open(node->input(), layout_, index_));
    return [fetcher = std::move(fetcher), name = Describe()](std::span<const RowId> positions,
                                                             Rows* out) {
      const Status status = fetcher.Fetch(positions, out);
      return IsOverBudget(status) ? status : status.At(name);
    };
  }

 private:
  Result<Schema> PackedSchema(const std::optional<Schema>& input) const {
    Schema packed = UntypedSchema(layout_->inputs);
    if (input) {
      RT_ASSIGN(packed, input->Select(layout_->inputs));
    }
    for (size_t i = 0; i < packed.columns.size(); ++i) {
      std::optional<ValueType>& type = packed.columns[i];
      if (!type) continue;
      RT_TRY(layout_->CheckType(i, type->dtype, type->shape));
      RT_ASSIGN(type, layout_->pads[i]->Infer({type->dtype, {kVaries}}));
    }
    packed.names = layout_->outputs;
    packed.columns.resize(packed.names.size(), ValueType{DType::kInt32, {layout_->length}});
    return packed;
  }

  std::shared_ptr<const PackedLayout> layout_;
  std::optional<TooLong> whole_;
  std::string options_text_;
  std::shared_ptr<const PackIndex> index_ = std::make_shared<PackIndex>();
};

Result<PackedLayout> LayOut(const Names& columns, int64_t length, const PackOptions& options) {
  NameList names = columns.list();
  if (options.labels && !columns.contains(*options.labels)) names.push_back(*options.labels);
  PackedLayout layout{.length = length};
  RT_ASSIGN(layout.inputs, Names::Make(names));
  RT_TRY(options.pads.Check(UntypedSchema(layout.inputs)).At("pack: pad"));
  for (const std::string& name : names) {
    std::optional<Column> pad = options.pads.ValueFor(name);
    if (name == options.labels) layout.labels = layout.pads.size();
    if (!pad)
      pad = name == options.labels ? NumberScalar(DType::kInt64, kIgnoredLabel) : options.pad;
    RT_ASSIGN(layout.pads.emplace_back(), transforms::PadTo({length}, pad));
  }
  names.insert(names.end(), {"segment_ids", "positions"});
  Result<Names> outputs = Names::Make(std::move(names));
  RT_TRY(outputs.status().At("pack adds 'segment_ids' and 'positions'"));
  layout.outputs = std::move(*outputs);
  return layout;
}

}  // namespace

Result<NodePtr> Pack(NodePtr input, const Names& columns, int64_t length,
                     const PackOptions& options) {
  if (columns.size() == 0) return Status::Invalid("pack: name at least one column");
  if (length < 1 || length > kMaxLength) {
    return Status::Invalid("pack: the length must be from 1 to ", kMaxLength, ", not ", length);
  }
  RT_ASSIGN(PackedLayout layout, LayOut(columns, length, options));
  return MakeNode<PackOperation>({std::move(input)}, std::move(layout), options);
}

}  // namespace rowtree
