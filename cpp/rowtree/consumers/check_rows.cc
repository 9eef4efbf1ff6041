#include "rowtree/consumers/check_rows.h"

#include "rowtree/data/column_builder.h"
#include "rowtree/data/lineage.h"
#include "rowtree/data/nulls.h"
#include "rowtree/data/ragged.h"
#include "rowtree/data/row_names.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/formats/arrow/infer.h"

namespace rowtree {
namespace {

using SharedSchema = std::shared_ptr<std::optional<Schema>>;

ValueType TypeOfFirst(const Column& column) {
  const ShapeView shape = column.shape(0);
  return {column.dtype(), {shape.begin(), shape.end()}};
}

void NoteLengths(const Column& column, Shape* common) {
  for (int64_t row = 0; row < (column.ragged() ? column.size() : 1); ++row) {
    const ShapeView shape = column.shape(row);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != (*common)[axis]) (*common)[axis] = kVaries;
    }
  }
}

// Finds out that a column's shapes could not be told from its numbers of elements.
class FlatShapes {
 public:
  Status Add(const Column& column) {
    if (column.rank() < 2) return {};
    for (int64_t row = 0; row < (column.ragged() ? column.size() : 1); ++row) {
      if (column.elements(row) == 0) continue;
      const ShapeView shape = column.shape(row);
      if (common_.empty()) common_.assign(shape.begin(), shape.end());
      NoteLengths(column.Slice(row, 1), &common_);
      if (CountVarying(common_) < 2) continue;
      return Status::Invalid("its shape is ", ShapeText(common_), ", which TFRecord's flat lists ",
                             "would lose: save MindRecord, or put the shape in a column of its ",
                             "own and map rt.transforms.Reshape([-1])");
    }
    return {};
  }

 private:
  Shape common_;
};

// Leaves the column without nulls, or else fails. `rows` are those of its chunk.
Status MakeArrays(const Chunk& rows, size_t index, std::string_view holder, Column* column) {
  const std::string& name = rows.names[index];
  const int64_t null = FindNull(*column, Holder::kPlainValues);
  if (column->dtype() == DType::kObject && null > 0) {
    const bool ragged = IsRaggedBatch(*column, 0);
    return Status::Invalid(NameRow(rows, 0), ": column ", ColumnName{name}, " is ",
                           ragged ? "a ragged batch" : "an object, such as a dict or uneven lists",
                           ", which ", holder, " cannot hold: save as Parquet or JSON Lines, or ",
                           ragged ? "save before you batch"
                                  : PythonOrShell("leave it out with project()", "leave it out"));
  }
  if (null < column->size()) {
    return NullError(*column, null, name, holder).At(NameRow(rows, null));
  }
  column->SetNulls({});
  return {};
}

// Python's None has no dtype. Among floats or times it becomes one of their nulls.
void TypeNones(const ValueType& type, Column* column) {
  if (!(IsFloat(type.dtype) || IsTime(type.dtype)) || column->dtype() != DType::kObject ||
      !AllNull(*column)) {
    return;
  }
  ColumnBuilder nulls(type.dtype, type.shape.size());
  while (nulls.size() < column->size()) nulls.AddNullRow();
  *column = std::move(nulls).Finish();
}

class Checker : public RowReader {
 public:
  Checker(ReaderPtr input, Schema planned, SharedSchema seen, int64_t first, RowRules rules)
      : input_(std::move(input)),
        planned_(std::move(planned)),
        seen_(std::move(seen)),
        rows_(first),
        rules_(std::move(rules)) {}

  Status Next(int64_t max_rows, Rows* out) override {
    Rows rows;
    Status status = input_->Next(max_rows, &rows);
    for (Chunk& chunk : rows.chunks()) {
      PinOrigins(&chunk);
      chunk.ids = ConsecutiveIds({rows_, 0}, chunk.size());
      RT_TRY(Check(&chunk));
      rows_ += chunk.size();
      out->Append(std::move(chunk));
    }
    return status;
  }

  bool Ready() const override { return input_->Ready(); }

 private:
  Status Check(Chunk* chunk) {
    if (!*seen_) *seen_ = UntypedSchema(chunk->names);
    RT_TRY(AlignColumns((*seen_)->names, chunk));
    for (size_t index = 0; index < chunk->columns.size(); ++index) {
      if (rules_.keeps == Keeps::kArrays) RT_TRY(CheckArray(index, chunk));
      if (rules_.keeps == Keeps::kTyped) RT_TRY(CheckTyped(index, *chunk));
    }
    return {};
  }

  Status CheckArray(size_t index, Chunk* chunk) {
    const std::string& name = chunk->names[index];
    Column& column = chunk->columns[index];
    std::optional<ValueType>& type = (*seen_)->columns[index];
    if (type) TypeNones(*type, &column);
    RT_TRY(MakeArrays(*chunk, index, rules_.holder, &column));
    if (!type) type = TypeOfFirst(column);
    if (column.dtype() != type->dtype || column.rank() != type->shape.size()) {
      return Status::Invalid(NameRow(*chunk, 0), ": column ", Quote(name), " is ",
                             TypeOfFirst(column), " and earlier rows have ", *type,
                             ": give every row the same dtype and rank");
    }
    NoteLengths(column, &type->shape);
    // A padded feature list comes with its lengths.
    if (!rules_.flat || column.rank() < 2 || chunk->names.contains(name + "_lengths")) return {};
    return flat_shapes_[index].Add(column).At("column ", ColumnName{name});
  }

  Status CheckTyped(size_t index, const Chunk& chunk) {
    const std::string& name = chunk.names[index];
    if (index == whole_types_.size()) {
      std::optional<ValueType>& type = (*seen_)->columns[index];
      if (!type && planned_.names.contains(name)) {
        type = planned_.columns[planned_.names.IndexOf(name)];
      }
      whole_types_.push_back(std::make_shared<ObjectType>(WholeTypeOf(type)));
      type = ValueType{DType::kObject, {}, whole_types_.back()};
    }
    ObjectType* const whole = whole_types_[index].get();
    if (!rules_.fixed) return arrow::Widen(chunk.columns[index], name, rows_, whole);
    return arrow::CheckFit(chunk.columns[index], name, rows_,
                           ", which the dataset declares: cast the column to 'object'", whole);
  }

  ReaderPtr input_;
  Schema planned_;
  SharedSchema seen_;
  int64_t rows_;
  RowRules rules_;
  std::map<size_t, FlatShapes> flat_shapes_;
  std::vector<std::shared_ptr<ObjectType>> whole_types_;  // `seen_` declares these.
};

// A reader and not a kernel, since it must meet the first row first.
class CheckOperation : public ReaderOperation {
 public:
  CheckOperation(SharedSchema seen, int64_t first, RowRules rules)
      : seen_(std::move(seen)), first_(first), rules_(std::move(rules)) {}

  std::string Identify() const override { return "check_rows()"; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* /*out*/) const override {
    return {};
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t /*first*/) const override {
    RT_ASSIGN(ReaderPtr input, OpenReader(node->input(), context, epoch_key));
    return std::make_unique<Checker>(std::move(input),
                                     node->input()->properties().schema.value_or(Schema()), seen_,
                                     first_, rules_);
  }

 private:
  SharedSchema seen_;
  int64_t first_;
  RowRules rules_;
};

class CheckArraysOperation : public KernelOperation {
 public:
  explicit CheckArraysOperation(std::string holder) : holder_(std::move(holder)) {}

  std::string Identify() const override { return "check_arrays()"; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* /*out*/) const override {
    return {};
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    return ForEachChunk([holder = holder_](Chunk chunk, Rows* out) -> Status {
      for (size_t index = 0; index < chunk.columns.size(); ++index) {
        RT_TRY(MakeArrays(chunk, index, holder, &chunk.columns[index]));
      }
      out->Append(std::move(chunk));
      return {};
    });
  }

 private:
  std::string holder_;
};

}  // namespace

OperationPtr CheckRows(SharedSchema seen, int64_t first, RowRules rules) {
  return std::make_shared<CheckOperation>(std::move(seen), first, std::move(rules));
}

OperationPtr CheckArrays(std::string holder) {
  return std::make_shared<CheckArraysOperation>(std::move(holder));
}

}  // namespace rowtree
