#include "rowtree/operators/bucket.h"

#include "rowtree/base/list_text.h"
#include "rowtree/data/gather.h"
#include "rowtree/data/row_names.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/execution/skip_handling.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/operators/batch.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

// The dimension that gives the length of a value with `rank` dimensions.
Result<int64_t> LengthAxis(const Buckets& buckets, int64_t rank) {
  const std::string column = Cat("column ", Quote(buckets.column));
  if (rank == 0) {
    return Status::Invalid(column, " is a scalar, which has no length: name a column of arrays, ",
                           "such as tokens");
  }
  if (rank > 1 && !buckets.axis) {
    return Status::Invalid(column, " has ", rank, " dimensions, so say which is its length: pass ",
                           "axis=0 for [time, features], or axis=-1 for [channels, time]");
  }
  const int64_t axis = buckets.axis.value_or(0);
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  return Status::Invalid(column, " has ", rank, " dimensions, so it has no axis ", axis);
}

bool OnlyFirstVaries(const Shape& shape) {
  return !shape.empty() && shape[0] == kVaries && std::ranges::count(shape, kVaries) == 1;
}

// A checkpoint opens the input at the oldest row that a bucket holds. Its state says for each
// bucket how many rows later that one's first row comes.
class BucketReader : public RowReader {
 public:
  BucketReader(ReaderPtr input, Buckets buckets, Batcher batcher, std::string name, Trail trail,
               const Checkpoint& from)
      : input_(std::move(input)),
        buckets_(std::move(buckets)),
        batcher_(std::move(batcher)),
        name_(std::move(name)),
        held_(buckets_.batch_sizes.size()),
        trail_(std::move(trail)),
        given_(from.row),
        position_(from.inputs[0]) {
    for (size_t i = 0; i < held_.size(); ++i) held_[i].first = position_ + from.state[i];
  }

  Status Next(int64_t max_rows, Rows* out) override {
    while (batches_.empty() && status_.ok() && input_) status_ = Read(max_rows);
    if (batches_.empty()) return status_;
    given_ += std::min(max_rows, batches_.size());
    out->Append(batches_.TakeFront(max_rows));
    return {};
  }

 private:
  struct Bucket {
    Rows rows;
    Gatherer arriving;  // From the chunk at hand. They are copied, so that they do not pin it.
    int64_t size = 0;
    int64_t first = 0;  // The rows before this position of the input have left in batches.
  };

  // It holds only while no batch is waiting.
  Checkpoint Here() const {
    Checkpoint here{given_};
    for (const Bucket& bucket : held_) {
      here.state.push_back(bucket.size > 0 ? bucket.first : std::max(bucket.first, position_));
    }
    here.inputs = {std::ranges::min(here.state)};
    for (int64_t& first : here.state) first -= here.inputs[0];
    return here;
  }

  Status Read(int64_t batches) {
    RT_TRY(CheckInterrupt());
    trail_.Note(Here());
    Rows rows;
    Status status = input_->Next(MultiplyCounts(batches, buckets_.batch_sizes[0]), &rows);
    for (const Chunk& chunk : rows.chunks()) RT_TRY(Sort(chunk).At(name_));
    if (!status.ok() || !rows.empty()) return status;
    input_.reset();
    for (Bucket& bucket : held_) {
      if (bucket.size > 0 && !buckets_.drop_remainder) RT_TRY(Release(&bucket).At(name_));
    }
    return {};
  }

  Status Sort(const Chunk& rows) {
    Chunk chunk = rows;
    if (Status status = batcher_.PadUneven(&chunk); !status.ok()) {
      // The rows before the bad one may still fill a bucket.
      for (int64_t row = 0; row + 1 < rows.size(); ++row) RT_TRY(Sort(rows.Slice(row, 1)));
      return status;
    }
    RT_ASSIGN(const size_t index, chunk.names.Find(buckets_.column));
    const Column& column = chunk.columns[index];
    if (column.IsNull(0)) return NullInBatch(chunk, index, 0);
    const Result<int64_t> axis = LengthAxis(buckets_, column.rank());
    if (!axis.ok()) return axis.status().At(NameRow(chunk, 0));
    const std::vector<int64_t>& bounds = buckets_.boundaries;
    for (int64_t row = 0; row < chunk.size(); ++row, ++position_) {
      if (column.IsNull(row)) return NullInBatch(chunk, index, row);
      const size_t i = std::ranges::upper_bound(bounds, column.shape(row)[*axis]) - bounds.begin();
      if (position_ < held_[i].first) continue;
      if (held_[i].size == 0) held_[i].first = position_;
      held_[i].arriving.Add(chunk, row);
      if (++held_[i].size == buckets_.batch_sizes[i]) RT_TRY(Release(&held_[i]));
    }
    for (Bucket& bucket : held_) {
      if (bucket.size > bucket.rows.size()) bucket.rows.Append(bucket.arriving.Finish());
    }
    return {};
  }

  Status Release(Bucket* bucket) {
    bucket->rows.Append(bucket->arriving.Finish());
    bucket->size = 0;
    return batcher_.MakeBatch(std::exchange(bucket->rows, {}), &batches_);
  }

  ReaderPtr input_;  // Null once it has ended.
  Buckets buckets_;
  Batcher batcher_;
  std::string name_;
  std::vector<Bucket> held_;
  Trail trail_;
  int64_t given_;
  int64_t position_;  // In the input.
  Rows batches_;
  Status status_;  // What follows `batches_`.
};

class BucketOperation : public ReaderOperation, public Prunable {
 public:
  BucketOperation(Buckets buckets, Batcher batcher)
      : buckets_(std::move(buckets)), batcher_(std::move(batcher)) {}

  std::string Identify() const override {
    return Cat("bucket_by_length(", Quote(buckets_.column), ", ", ListText(buckets_.boundaries),
               ", ", ListText(buckets_.batch_sizes), batcher_.padding->Text(),
               buckets_.drop_remainder ? ", drop_remainder=True" : "",
               buckets_.axis.value_or(0) != 0 ? Cat(", axis=", *buckets_.axis) : "", ")");
  }

  Traits traits() const override { return {.checkpoints = true}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->NoteSelective();
    out->NotePositional();
    ++out->batch_depth;
    out->batch_size = 1;
    if (!out->schema) return {};
    RT_TRY(batcher_.padding->Check(out->schema));
    RT_ASSIGN(const size_t index, out->schema->names.Find(buckets_.column));
    const std::optional<ValueType>& measured = out->schema->columns[index];
    if (measured) RT_TRY(LengthAxis(buckets_, std::ssize(measured->shape)).status());
    for (std::optional<ValueType>& type : out->schema->columns) {
      if (type) type->shape = Prepend(kVaries, type->shape);
    }
    return {};
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    NameList needs = wanted.list();
    needs.push_back(buckets_.column);
    return Pruning{needs, std::make_shared<BucketOperation>(buckets_, batcher_.OnlyFor(wanted))};
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    const Checkpoint beginning{0, {0}, std::vector<int64_t>(buckets_.batch_sizes.size())};
    RT_ASSIGN(const Checkpoint from, context.trail.Start(*node, first, beginning));
    const auto sort = [&](ReaderPtr whole) {
      return std::make_unique<BucketReader>(std::move(whole), buckets_, batcher_, Describe(),
                                            context.trail, from);
    };
    RT_ASSIGN(ReaderPtr reader,
              CarrySkipped(node->input(), context.ForInput(0), epoch_key, from.inputs[0], sort));
    return Replay(std::move(reader), first - from.row, context);
  }

 private:
  Buckets buckets_;
  Batcher batcher_;
};

}  // namespace

Result<NodePtr> BucketByLength(const NodePtr& input, Buckets buckets, Padding padding) {
  const std::vector<int64_t>& bounds = buckets.boundaries;
  if (std::ranges::adjacent_find(bounds, std::greater_equal()) != bounds.end() ||
      (!bounds.empty() && bounds[0] < 1)) {
    return Status::Invalid("bucket_by_length: the boundaries must be positive and rising, not ",
                           ListText(bounds));
  }
  if (buckets.batch_sizes.size() != bounds.size() + 1) {
    return Status::Invalid("bucket_by_length: ", bounds.size(), " boundaries need ",
                           bounds.size() + 1, " batch sizes, not ", ListText(buckets.batch_sizes));
  }
  RT_TRY(CheckAtLeast("bucket_by_length: a batch size", std::ranges::min(buckets.batch_sizes), 1));
  const std::optional<Schema>& schema = input->properties().schema;
  if (!buckets.axis && schema && schema->names.contains(buckets.column)) {
    const std::optional<ValueType>& type = schema->columns[schema->names.IndexOf(buckets.column)];
    if (type && OnlyFirstVaries(type->shape)) buckets.axis = 0;
  }
  return MakeNode<BucketOperation>({input}, std::move(buckets), Batcher{input, std::move(padding)});
}

}  // namespace rowtree
