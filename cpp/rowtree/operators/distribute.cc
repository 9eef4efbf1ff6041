#include "rowtree/operators/distribute.h"

#include "rowtree/data/gather.h"
#include "rowtree/data/lineage.h"
#include "rowtree/data/ragged.h"
#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/execution/explain.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/optimizer/row_numbers.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/operators/batch.h"
#include "rowtree/operators/unbatch.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree {
namespace {

using Role = Traits::Role;

template <typename T>
Status AddMask(const std::string& name, T mask, Table<T>* table) {
  if (table->names.contains(name)) {
    return Status::Invalid("there is already a column ", Quote(name), ": pass another mask=");
  }
  NameList names = table->names.list();
  names.push_back(name);
  RT_ASSIGN(table->names, Names::Make(std::move(names)));
  table->columns.push_back(std::move(mask));
  return {};
}

// Notes those of `rows` from `first`, at most `count`. Returns how many there are.
int64_t Pick(const Rows& rows, int64_t first, int64_t count, Gatherer* gatherer) {
  int64_t picked = 0;
  for (const Chunk& chunk : rows.chunks()) {
    for (; first < chunk.size() && picked < count; ++picked) gatherer->Add(chunk, first++);
    first = std::max<int64_t>(first - chunk.size(), 0);
  }
  return picked;
}

// `rows` where the mask is true, and the first of them everywhere else.
Rows Filled(const Rows& rows, const Array<char>& mask) {
  Gatherer filled;
  const Chunk* chunk = rows.chunks().data();
  int64_t row = 0;
  for (const char real : mask) {
    if (real == 0) {
      filled.Add(rows.chunks()[0], 0);
      continue;
    }
    filled.Add(*chunk, row);
    if (++row == chunk->size()) {
      ++chunk;
      row = 0;
    }
  }
  return filled.Finish();
}

Status NotBatched(std::string_view column) {
  return Status::Invalid("column ", Quote(column), " is a scalar: call batch before distribute");
}

// Cuts this rank's part from the rows of each global batch, and runs `maps` on that part only.
class Cutter {
 public:
  Cutter(RankShare share, KernelChain maps, Batcher batcher)
      : share_(std::move(share)), maps_(std::move(maps)), batcher_(std::move(batcher)) {}

  Status Cut(const std::vector<Rows>& batches, Rows* out) const {
    Gatherer gatherer;
    std::vector<int64_t> counts;
    for (const Rows& batch : batches) {
      const int64_t slots = share_.PartOf(batch.size());
      counts.push_back(Pick(batch, MultiplyCounts(slots, share_.rank), slots, &gatherer));
    }
    Rows own;
    Status status = maps_.Run(gatherer.Finish(), {}, &own);
    for (size_t i = 0; i < batches.size() && own.size() >= counts[i]; ++i) {
      RT_TRY(MakeStep(batches[i], own.TakeFront(counts[i]), out));
    }
    return status;
  }

 private:
  Status MakeStep(const Rows& batch, Rows own, Rows* out) const {
    return RankBatcher{share_.mask, batcher_}.MakeBatch(
        std::move(own), share_.PartOf(batch.size()), batch.chunks()[0].ids[0],
        [&](Rows* found) { return FindAnyRow(batch, found); }, out);
  }

  Status FindAnyRow(const Rows& batch, Rows* found) const {
    for (int64_t index = 0; index < batch.size() && found->empty(); ++index) {
      Gatherer one;
      Pick(batch, index, 1, &one);
      Rows row;
      RT_TRY(maps_.Run(one.Finish(), {}, &row));
      SkippedRows of_other_ranks;
      *found = WithoutSkipped(std::move(row), &of_other_ranks);
    }
    return {};
  }

  RankShare share_;
  KernelChain maps_;
  Batcher batcher_;
};

// Replaces the maps, the batch and the cut with one step, so that the maps run on this rank's rows
// only.
class RankRows : public KernelOperation, public DividesRows {
 public:
  RankRows(RankShare share, NodePtr part, Stacking stacking, std::vector<NodePtr> maps)
      : share_(std::move(share)),
        part_(std::move(part)),
        stacking_(std::move(stacking)),
        maps_(std::move(maps)) {}

  std::string Describe() const override {
    const auto describe = [](const NodePtr& map) {
      const NodePtr subplan = map->operation().subplan();
      return (subplan ? subplan : map)->operation().Describe();
    };
    return Cat(part_->operation().Describe(), " of ", part_->input()->operation().Describe(),
               maps_.empty() ? "" : " of ", Join(maps_, describe));
  }

  std::string Identify() const override { return ""; }

  // Users' functions must stay off the pool, and native maps still want all the processors.
  Traits traits() const override {
    int workers = 0;
    for (const NodePtr& map : maps_) workers += map->traits().workers;
    const bool mixed = std::ranges::any_of(maps_, [](auto& map) { return !map->traits().workers; });
    if (workers > 0 && mixed) workers += NumThreads();
    return {.role = Role::kMerge,
            .group = stacking_.size,
            .workers = std::min<int>(workers, kMaxThreads),
            .handles_skipped_rows = true};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    *out = part_->properties();
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    return part_->input()->operation().Count(node, counting);
  }

  std::vector<NodePtr> Repeated(const NodePtr& node) const override {
    std::vector<NodePtr> repeated = node->inputs();
    for (const NodePtr& map : maps_) FindCaches(map, &repeated);
    return repeated;
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    KernelChain maps;
    for (const NodePtr& map : maps_) {
      RT_ASSIGN(Kernel kernel, OpenSharedKernel(map));
      maps.Prepend(map->traits(), std::move(kernel));
    }
    return [cutter = Cutter(share_, std::move(maps), stacking_.batcher), stacking = stacking_](
               Rows rows, Rows* out) {
      std::vector<Rows> batches;
      while (rows.size() >= (stacking.drop_remainder ? stacking.size : 1)) {
        batches.push_back(rows.TakeFront(stacking.size));
      }
      return cutter.Cut(batches, out);
    };
  }

 private:
  RankShare share_;
  NodePtr part_;
  Stacking stacking_;
  std::vector<NodePtr> maps_;  // Last first.
};

// `node` without the maps that can run last, which are appended to `maps`.
Result<NodePtr> LiftMaps(const NodePtr& node, std::vector<NodePtr>* maps) {
  const Traits& traits = node->traits();
  if (node->properties().references) return node;
  if (traits.rowwise()) return LiftMaps(maps->emplace_back(node)->input(), maps);
  const bool indexed = node->properties().access >= Access::kSlow;
  if (traits.role == Role::kOrder && (indexed || !traits.buffers)) {
    RT_ASSIGN(NodePtr input, LiftMaps(node->input(), maps));
    return node->WithInputs({std::move(input)});
  }
  if (!indexed) return node;
  RT_ASSIGN(const NodePtr fetch, FetchAll(node));
  return maps->emplace_back(fetch)->input();
}

// Cuts this rank's part from each batch. Its ids depend on how it runs, so the next step sets them.
class PartOperation : public KernelOperation,
                      public Prunable,
                      public Narrowable,
                      public DividesRows {
 public:
  explicit PartOperation(RankShare share) : share_(std::move(share)) {}

  std::string Describe() const override { return Cat("rank_part(mask=", Quote(share_.mask), ")"); }
  std::string Identify() const override { return ""; }
  Traits traits() const override { return {.role = Role::kMap, .handles_skipped_rows = true}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    return share_.InferPart(out);
  }

  Result<Pruning> Prune(const NodePtr& node, const Names& wanted) const override {
    return Pruning{share_.ColumnsNeeded(*node, wanted)};
  }

  std::vector<NodePtr> Repeated(const NodePtr& node) const override { return node->inputs(); }

  Result<NodePtr> Narrow(const NodePtr& node) const override {
    const NodePtr& input = node->input();
    if (input->traits().role == Role::kOrder) {
      RT_ASSIGN(const NodePtr lower, node->WithInputs(input->inputs()));
      RT_ASSIGN(NodePtr narrowed, Narrow(lower));
      return input->WithInputs({std::move(narrowed)});
    }
    const std::optional<Stacking> stacking = StackingOf(input->operation());
    if (!stacking || stacking->batcher.padding) return node;
    std::vector<NodePtr> maps;
    RT_ASSIGN(NodePtr rows, LiftMaps(input->input(), &maps));
    return node->Rewrite(std::make_shared<RankRows>(share_, node, *stacking, std::move(maps)),
                         {std::move(rows)});
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    return ForEachChunk([share = share_](const Chunk& chunk, Rows* out) -> Status {
      if (chunk.hole) out->Append(chunk);
      for (int64_t row = 0; row < chunk.size() && !chunk.hole; ++row) {
        RT_TRY(CutOne(share, chunk.Slice(row, 1), out).At("distribute"));
      }
      return {};
    });
  }

 private:
  static Names RaggedColumns(const Chunk& batch) {
    NameList ragged;
    for (size_t index = 0; index < batch.columns.size(); ++index) {
      if (IsRaggedBatch(batch.columns[index], 0)) ragged.push_back(batch.names[index]);
    }
    return *Names::Make(std::move(ragged));
  }

  static Status CutOne(const RankShare& share, const Chunk& batch, Rows* out) {
    Rows rows;
    RT_TRY(UnbatchChunk(batch, nullptr, &rows));
    if (rows.empty()) return Status::Invalid("a batch has no rows: filter it out first");
    const SkippedRows skipped_rows = batch.skipped_rows ? *batch.skipped_rows : SkippedRows();
    Rows slots;
    for (const int64_t gap : skipped_rows.gaps) {
      slots.Append(rows.TakeFront(gap - slots.size()));
      if (slots.size() == gap) slots.Append(MakeHole(batch.ids[0], {}));
    }
    slots.Append(std::move(rows));
    Rows step;
    RT_TRY(Cutter(share, {}, {.ragged = RaggedColumns(batch)}).Cut({slots}, &step));
    AttachSkipped({skipped_rows.list}, &step);
    out->Append(std::move(step));
    return {};
  }

  RankShare share_;
};

class StepNumberer : public RowReader {
 public:
  StepNumberer(ReaderPtr input, RowId next) : input_(std::move(input)), next_(next) {}

  Status Next(int64_t max_rows, Rows* out) override {
    Rows rows;
    Status status = input_->Next(max_rows, &rows);
    NumberFrom(&next_, &rows);
    out->Append(std::move(rows));
    return status;
  }

 private:
  ReaderPtr input_;
  RowId next_;
};

// Names each part by its step and rank, so that later random steps draw differently on each rank.
class DistributeOperation : public ReaderOperation, public Fetchable, public ForwardsColumns {
 public:
  DistributeOperation(int64_t world_size, int64_t rank) : world_size_(world_size), rank_(rank) {}

  std::string Describe() const override {
    return Cat("distribute(", world_size_, ", ", rank_, ")");
  }
  std::string Identify() const override { return ""; }
  Traits traits() const override { return {.seek = Traits::Seek::kDirect}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->rank_key = DeriveKey(DeriveKey(out->rank_key, world_size_), rank_);
    if (!out->by_process.order) return {};
    return Status::Invalid("the input's order has no stated seed, so ranks would disagree: ",
                           "pass seed= to the random step, or call rt.set_seed");
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    return CountRows(node->input(), counting);
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    RT_ASSIGN(ReaderPtr input, OpenReader(node->input(), context, epoch_key, first));
    return std::make_unique<StepNumberer>(std::move(input), RowId{first, epoch_key}.Child(rank_));
  }

  Result<Fetcher> OpenFetcher(const NodePtr& node) const override {
    RT_ASSIGN(Fetcher fetch, node->input()->OpenFetcher());
    return [fetch = std::move(fetch), rank = rank_](std::span<const RowId> positions, Rows* out) {
      Rows rows;
      Status status = fetch(positions, &rows);
      for (Chunk& chunk : rows.chunks()) {
        PinOrigins(&chunk);
        chunk.ids = Array<RowId>::CopyOf(positions.first(chunk.size()));
        for (RowId& id : chunk.ids) id = id.Child(rank);
        positions = positions.subspan(chunk.size());
      }
      out->Append(std::move(rows));
      return status;
    };
  }

 private:
  int64_t world_size_;
  int64_t rank_;
};

}  // namespace

Status RankShare::InferPart(Properties* out) const {
  out->filler_masks.push_back(mask);
  out->batch_size = PartOf(0);
  if (!out->schema) return {};
  int64_t slots = batch_size > 1 && !out->batch_sizes_differ ? out->batch_size : kVaries;
  for (size_t i = 0; i < out->schema->columns.size(); ++i) {
    std::optional<ValueType>& type = out->schema->columns[i];
    if (!type) continue;
    if (type->shape.empty()) return NotBatched(out->schema->names[i]);
    if (type->shape[0] != kVaries) slots = PartOf(type->shape[0]);
    type->shape[0] = slots;
  }
  return AddMask<std::optional<ValueType>>(mask, ValueType{DType::kBool, {slots}}, &*out->schema);
}

NameList RankShare::ColumnsNeeded(const DatasetNode& part, const Names& wanted) const {
  NameList needs = wanted.list();
  std::erase(needs, mask);
  if (needs.empty()) needs.push_back(part.properties().schema->names[0]);
  return needs;
}

Status RankBatcher::MakeBatch(Rows own, int64_t slots, RowId id,
                              const std::function<Status(Rows*)>& find_filler, Rows* out) const {
  const Array<char> real(slots);
  std::fill_n(std::fill_n(real.begin(), own.size(), 1), slots - own.size(), 0);
  SkippedRows skipped_rows;
  own = WithoutSkipped(std::move(own), &skipped_rows);
  for (const int64_t gap : std::exchange(skipped_rows.gaps, {})) real[gap] = 0;

  if (own.empty()) RT_TRY(find_filler(&own));
  if (own.empty()) {  // Then no rank has a row, so all leave the step out.
    out->Append(MakeHole(id, std::move(skipped_rows.list)));
    return {};
  }
  if (own.size() < slots) own = Filled(own, real);
  Rows step;
  RT_TRY(batcher.MakeBatch(std::move(own), &step));
  RT_TRY(AddMask<Column>(mask, {DType::kBool, 1, {slots}, real}, step.chunks().data()));
  AttachSkipped(std::move(skipped_rows), &step);
  out->Append(std::move(step));
  return {};
}

Status CheckRank(int64_t world_size, int64_t rank) {
  RT_TRY(CheckAtLeast("distribute: world_size", world_size, 1));
  if (rank >= 0 && rank < world_size) return {};
  return Status::Invalid("distribute: the rank must be 0 to ", world_size - 1, ", not ", rank);
}

Result<NodePtr> NumberSteps(NodePtr parts, int64_t world_size, int64_t rank) {
  return MakeNode<DistributeOperation>({std::move(parts)}, world_size, rank);
}

Result<NodePtr> Distribute(NodePtr batches, int64_t world_size, int64_t rank, std::string mask) {
  RT_TRY(CheckRank(world_size, rank));
  RankShare share{world_size, rank, std::move(mask), batches->properties().batch_size};
  RT_ASSIGN(NodePtr parts, MakeNode<PartOperation>({std::move(batches)}, std::move(share)));
  return NumberSteps(std::move(parts), world_size, rank);
}

}  // namespace rowtree
