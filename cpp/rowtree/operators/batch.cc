#include "rowtree/operators/batch.h"

#include "rowtree/data/gather.h"
#include "rowtree/data/job_budget.h"
#include "rowtree/data/lineage.h"
#include "rowtree/data/nulls.h"
#include "rowtree/data/ragged.h"
#include "rowtree/data/row_names.h"
#include "rowtree/data/skipped_rows.h"
#include "rowtree/data/uneven.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/engine/plan/lanewise.h"

namespace rowtree {
namespace {

// Fails at the first row with a null that a batch cannot hold.
Status CheckNulls(const Batcher& batcher, const Chunk& rows) {
  int64_t first = rows.size();
  size_t culprit = 0;
  for (size_t index = 0; batcher.input && index < rows.columns.size(); ++index) {
    const Column& column = rows.columns[index];
    if (!column.nullable()) continue;
    const bool lacks_lists =
        column.rank() == 0 && batcher.ragged.contains(rows.names[index]) && AllNull(column);
    const int64_t row = lacks_lists ? 0 : FindNull(column, Holder::kNumpyArray);
    if (row >= first) continue;
    first = row;
    culprit = index;
  }
  return first == rows.size() ? Status() : NullInBatch(rows, culprit, first);
}

Status NoLength(std::string_view name, DType dtype) {
  return Status::Invalid("column ", ColumnName{name},
                         dtype == DType::kObject
                             ? " holds objects, such as records or uneven lists, and not arrays"
                             : " is a scalar, which has no length",
                         ": leave it out of ", ArgumentName("ragged"));
}

Status OtherShape(const Chunk& rows, size_t index, int64_t row, int64_t model,
                  std::string_view remedy) {
  const Column& column = rows.columns[index];
  return Status::Invalid("column ", ColumnName{rows.names[index]}, " has shape ",
                         ShapeText(column.shape(row)), " in ", NameRow(rows, row), " and ",
                         ShapeText(column.shape(model)), " in ", NameRow(rows, model), ": ",
                         remedy);
}

Result<Column> StackDense(const Chunk& rows, size_t index, int64_t size) {
  const Column& column = rows.columns[index];
  const std::string& name = rows.names[index];
  if (const int64_t other = column.FindDifferentShape(); other < column.size()) {
    int64_t model = 0;
    const bool can_be_ragged = FindOtherTrailingShape(column, &model) == column.size();
    return OtherShape(
        rows, index, other, 0,
        Cat("use padded_batch, ", can_be_ragged ? Cat("pass ragged=[", Quote(name), "], ") : "",
            "or pad the rows to one shape"));
  }
  Shape shape = Prepend(size, column.shape(0));
  if (shape.size() > kMaxRank) return CheckShape(shape, 0).At("column ", ColumnName{name});
  return column.Reshaped(rows.size() / size, std::move(shape));
}

Result<Column> StackRagged(const Chunk& rows, size_t index, int64_t size) {
  constexpr int64_t kMostHeaderBytes = 512;
  const Column& column = rows.columns[index];
  if (column.rank() == 0) return NoLength(rows.names[index], column.dtype());
  int64_t model = 0;
  if (const int64_t other = FindOtherTrailingShape(column, &model); other < column.size()) {
    return OtherShape(rows, index, other, model,
                      "only the first length of a ragged column may vary, so use padded_batch");
  }
  const int64_t count = rows.size() / size;
  ArrayBuilder<char> encoded;
  encoded.Reserve(column.ByteSize() + (rows.size() * int64_t{sizeof(int64_t)}) +
                  (count * kMostHeaderBytes));
  const Array<int64_t> starts(count + 1);
  starts[0] = 0;
  for (int64_t i = 0; i < count; ++i) {
    RaggedBatch::Of(column.Slice(i * size, size)).Encode(&encoded);
    starts[i + 1] = encoded.size();
  }
  return Column(DType::kObject, std::move(encoded).Finish(), starts);
}

class BatchOperation : public KernelOperation, public Prunable, public Lanewise {
 public:
  BatchOperation(int64_t size, bool drop_remainder, Batcher batcher)
      : size_(size), drop_(drop_remainder), batcher_(std::move(batcher)) {}

  std::string Identify() const override {
    const std::optional<Padding>& padding = batcher_.padding;
    const NameList& ragged = batcher_.ragged.list();
    return Cat(padding ? "padded_batch(" : "batch(", size_, padding ? padding->Text() : "",
               drop_ ? ", drop_remainder=True" : "",
               ragged.empty() ? "" : Cat(", ragged=[", Join(ragged, Quote), "]"), ")");
  }
  Traits traits() const override {
    return {.role = Traits::Role::kMerge, .group = size_, .handles_skipped_rows = true};
  }
  Stacking stacking() const { return {size_, drop_, batcher_}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->NotePositional();
    ++out->batch_depth;
    out->batch_size = size_;
    out->batch_sizes_differ = false;
    if (!out->schema) return {};
    if (batcher_.padding) RT_TRY(batcher_.padding->Check(out->schema));
    for (const std::string& name : batcher_.ragged.list()) {
      RT_ASSIGN(const size_t index, out->schema->names.Find(name));
      std::optional<ValueType>& type = out->schema->columns[index];
      if (type && type->shape.empty()) return NoLength(name, type->dtype);
      if (type) type->shape[0] = kVaries;
    }
    const bool full = (drop_ || out->endless) && !out->may_skip;
    for (std::optional<ValueType>& type : out->schema->columns) {
      if (type) type->shape = Prepend(full ? size_ : kVaries, type->shape);
    }
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    RT_ASSIGN(const int64_t rows,
              CountRows(node->input(), counting.UpTo(MultiplyCounts(counting.cap, size_))));
    if (rows == kEndless) return kEndless;
    return drop_ ? rows / size_ : DivideUp(rows, size_);
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    return Pruning{wanted.list(),
                   std::make_shared<BatchOperation>(size_, drop_, batcher_.OnlyFor(wanted))};
  }

  Result<OperationPtr> InLanes(const NodePtr& node, int64_t /*lanes*/) const override {
    if (!drop_ || node->properties().endless) return OperationPtr();
    return Status::Invalid("each lane would drop a remainder of its own: call repeat() before it, ",
                           "or leave out drop_remainder");
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    return [*this](Rows rows, Rows* out) { return Run(std::move(rows), out).At(Describe()); };
  }

 private:
  Status Run(Rows rows, Rows* out) const {
    bool in_bulk = !batcher_.padding;
    for (OutputMeter meter(out); rows.size() >= (drop_ ? size_ : 1);) {
      if (batcher_.padding) RT_TRY(meter.CheckBudget());
      // Only a dense batch that straddles two chunks is copied.
      const Chunk& front = rows.chunks()[0];
      const int64_t whole = front.size() / size_ * size_;
      if (!in_bulk || whole <= size_ || !IsUniform(front)) {
        RT_TRY(batcher_.MakeBatch(rows.TakeFront(size_), out));
      } else if (batcher_.Stack(front.Slice(0, whole), size_, out).ok()) {
        rows.TakeFront(whole);
      } else {
        in_bulk = false;  // So that the batches before the bad one are delivered.
      }
    }
    return {};
  }

  // Returns whether each column that is to be dense has one shape for all rows.
  bool IsUniform(const Chunk& rows) const {
    for (size_t index = 0; index < rows.columns.size(); ++index) {
      if (rows.columns[index].ragged() && !batcher_.ragged.contains(rows.names[index]))
        return false;
    }
    return true;
  }

  int64_t size_;
  bool drop_;
  Batcher batcher_;
};

}  // namespace

Result<NodePtr> Batch(const NodePtr& input, int64_t size, bool drop_remainder, Names ragged) {
  RT_TRY(CheckAtLeast("batch: the size", size, 1));
  return MakeNode<BatchOperation>({input}, size, drop_remainder,
                                  Batcher{.input = input, .ragged = std::move(ragged)});
}

Result<NodePtr> PaddedBatch(const NodePtr& input, int64_t size, Padding padding,
                            bool drop_remainder) {
  RT_TRY(CheckAtLeast("padded_batch: the size", size, 1));
  return MakeNode<BatchOperation>({input}, size, drop_remainder,
                                  Batcher{input, std::move(padding)});
}

std::optional<Stacking> StackingOf(const Operation& operation) {
  const auto* batch = dynamic_cast<const BatchOperation*>(&operation);
  return batch == nullptr ? std::nullopt : std::optional(batch->stacking());
}

Status NullInBatch(const Chunk& rows, size_t index, int64_t row) {
  Column null = rows.columns[index].Slice(row, 1);
  if (null.dtype() == DType::kObject && null.rank() == 0) {
    ColumnBuilder list(DType::kObject, 1);
    list.AddNullRow();
    null = std::move(list).Finish();
  }
  return NullError(null, 0, rows.names[index], "a batch").At(NameRow(rows, row));
}

Status Batcher::MakeBatch(Rows rows, Rows* out) const {
  const RowId first = rows.chunks()[0].ids[0];
  SkippedRows skipped_rows;
  if (AnySkipped(rows)) rows = WithoutSkipped(std::move(rows), &skipped_rows);
  if (rows.empty()) {
    out->Append(MakeHole(first, std::move(skipped_rows.list)));
    return {};
  }
  for (Chunk& chunk : rows.chunks()) RT_TRY(PadUneven(&chunk));
  RT_ASSIGN(Chunk whole, Concatenate(rows));
  if (padding) {
    RT_TRY(CheckNulls(*this, whole));  // Padding would make zeros of a null array.
    RT_TRY(padding->Apply(&whole));
  }
  Rows batch;
  RT_TRY(Stack(whole, whole.size(), &batch));
  AttachSkipped(std::move(skipped_rows), &batch);
  out->Append(std::move(batch));
  return {};
}

Status Batcher::Stack(const Chunk& rows, int64_t size, Rows* out) const {
  for (const std::string& name : ragged.list()) RT_TRY(rows.names.Find(name).status());
  RT_TRY(CheckNulls(*this, rows));
  Chunk batches{{rows.names, {}}, Array<RowId>(rows.size() / size)};
  for (int64_t i = 0; i < batches.size(); ++i) batches.ids[i] = rows.ids[i * size];
  batches.origins = BatchedOrigins(rows, size);
  for (size_t index = 0; index < rows.columns.size(); ++index) {
    const bool is_ragged = ragged.size() > 0 && ragged.contains(rows.names[index]);
    RT_ASSIGN(batches.columns.emplace_back(),
              (is_ragged ? StackRagged : StackDense)(rows, index, size));
  }
  out->Append(std::move(batches));
  return {};
}

Status Batcher::PadUneven(Chunk* rows) const {
  for (size_t index = 0; padding && index < rows->columns.size(); ++index) {
    Column& column = rows->columns[index];
    const std::string& name = rows->names[index];
    const std::optional<ValueType> type = UnevenType(input->properties().schema, name, column);
    if (!type) continue;
    const Status status = padding->PadLists(name, *type, &column);
    if (status.ok()) continue;
    return status.At("column ", ColumnName{name}).At(NameRow(*rows, column.size()));
  }
  return {};
}

Batcher Batcher::OnlyFor(const Names& columns) const {
  NameList kept = ragged.list();
  std::erase_if(kept, [&](const std::string& name) { return !columns.contains(name); });
  return {input, padding ? std::optional(padding->OnlyFor(columns)) : std::nullopt,
          *Names::Make(std::move(kept))};
}

}  // namespace rowtree
