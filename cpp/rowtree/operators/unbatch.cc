#include "rowtree/operators/unbatch.h"

#include "rowtree/data/lineage.h"
#include "rowtree/data/ragged.h"
#include "rowtree/data/row_names.h"
#include "rowtree/data/uneven.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/operators/batch.h"

namespace rowtree {
namespace {

Status NoDimension(std::string_view name) {
  return Status::Invalid("column ", ColumnName{name},
                         " is a scalar: project it away, or batch first");
}

bool HoldsWholeObjects(const Column& column) {
  return column.dtype() == DType::kObject && column.rank() == 0;
}

Result<int64_t> FirstLength(const Column& column, int64_t row, std::string_view name) {
  if (column.rank() > 0) return column.shape(row)[0];
  if (!HoldsWholeObjects(column)) return NoDimension(name);
  const object::View value(column.bytes(row));
  if (value.kind() == object::Kind::kList) return value.CountItems();
  if (value.kind() != object::Kind::kRagged) return NoDimension(name);
  return RaggedBatch::Decode(value, column.memory()).size();
}

// Returns the length that the row's columns share.
Result<int64_t> CommonLength(const Chunk& batches, int64_t row) {
  const auto at_row = [&](const Status& fault) { return fault.At(NameRow(batches, row)); };
  int64_t first = 0;
  for (size_t index = 0; index < batches.columns.size(); ++index) {
    const Column& column = batches.columns[index];
    if (column.IsNull(row) && (column.rank() > 0 || HoldsWholeObjects(column))) {
      return NullInBatch(batches, index, row);
    }
    const Result<int64_t> length = FirstLength(column, row, batches.names[index]);
    if (!length.ok()) return at_row(length.status());
    if (index == 0) first = *length;
    if (*length == first) continue;
    return at_row(Status::Invalid("column ", ColumnName{batches.names[index]}, " has length ",
                                  *length, " and column ", Quote(batches.names[0]), " has ", first,
                                  ": give them one first dimension"));
  }
  return first;
}

// Returns the rows of the one object in `column`. The lists of a list of uneven lists are arrays.
Result<Column> UnstackObject(const Column& column, const std::optional<ValueType>& uneven) {
  const object::View value(column.bytes(0));
  if (IsRaggedBatch(column, 0)) return RaggedBatch::Decode(value, column.memory()).Unstack();
  const bool arrays = uneven && uneven->shape.size() == 2;
  ColumnBuilder items(arrays ? uneven->dtype : DType::kObject, arrays ? 1 : 0);
  for (const object::View item : value) {
    if (arrays) {
      RT_TRY(AddPaddedLists(item, std::nullopt, &items));
    } else {
      items.AddObject(item.encoded());
      items.EndRows({});
    }
  }
  return std::move(items).Finish();
}

Column Unstack(const Column& batches, int64_t rows) {
  const ShapeView first = batches.shape(0).subspan(1);
  if (!batches.ragged() || first.empty())
    return batches.Reshaped(rows, {first.begin(), first.end()});
  ArrayBuilder<int64_t> shapes;
  for (int64_t batch = 0; batch < batches.size(); ++batch) {
    const ShapeView shape = batches.shape(batch);
    for (int64_t i = 0; i < shape[0]; ++i) shapes.Append(shape.subspan(1));
  }
  return batches.Reshaped(rows, first.size(), std::move(shapes).Finish());
}

class UnbatchOperation : public KernelOperation, public Prunable, public Lanewise {
 public:
  explicit UnbatchOperation(NodePtr written_input) : written_input_(std::move(written_input)) {}

  std::string Identify() const override { return "unbatch()"; }
  Traits traits() const override { return {.role = Traits::Role::kVary}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->NoteSelective();
    out->numbers_recur = true;
    out->batch_depth = std::max(out->batch_depth - 1, 0);
    out->batch_size = 1;
    for (size_t index = 0; out->schema && index < out->schema->columns.size(); ++index) {
      std::optional<ValueType>& type = out->schema->columns[index];
      if (!type) continue;
      if (!type->shape.empty()) {
        type->shape.erase(type->shape.begin());
      } else if (type->dtype == DType::kObject) {
        type->declared.reset();  // It is the type of the list, and not of its items.
      } else {
        return NoDimension(out->schema->names[index]);
      }
    }
    return {};
  }

  // Some column must be left to give the lengths.
  Result<Pruning> Prune(const NodePtr& node, const Names& wanted) const override {
    const Names& all = node->properties().schema->names;
    return Pruning{wanted.size() > 0 || all.size() == 0 ? wanted.list() : NameList{all[0]}};
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    return ForEachChunk([input = written_input_](const Chunk& batches, Rows* out) {
      return UnbatchChunk(batches, input, out).At("unbatch()");
    });
  }

 private:
  NodePtr written_input_;
};

}  // namespace

Status UnbatchChunk(const Chunk& batches, const NodePtr& input, Rows* out) {
  if (batches.columns.empty()) return Status::Invalid("the rows have no columns");
  if (batches.size() > 1 && std::ranges::any_of(batches.columns, HoldsWholeObjects)) {
    for (int64_t row = 0; row < batches.size(); ++row) {
      RT_TRY(UnbatchChunk(batches.Slice(row, 1), input, out));
    }
    return {};
  }
  Status status;
  ArrayBuilder<RowId> ids;
  std::vector<int64_t> ends;
  int64_t whole = 0;
  for (; whole < batches.size(); ++whole) {
    const Result<int64_t> length = CommonLength(batches, whole);
    if (status = length.status(); !status.ok()) break;
    for (int64_t i = 0; i < *length; ++i) ids.Append(batches.ids[whole].Child(i));
    ends.push_back(ids.size());
  }
  if (ids.size() == 0) return status;
  Chunk rows{{batches.names, {}}, std::move(ids).Finish()};
  rows.origins = UnbatchedOrigins(batches, std::move(ends));
  for (const Column& column : batches.columns) {
    if (!HoldsWholeObjects(column)) {
      rows.columns.push_back(Unstack(column.Slice(0, whole), rows.size()));
      continue;
    }
    const std::string& name = batches.names[rows.columns.size()];
    Result<Column> items = UnstackObject(
        column, input ? UnevenType(input->properties().schema, name, column) : std::nullopt);
    if (!items.ok()) return items.status().At(NameRow(batches, 0), ", column ", ColumnName{name});
    rows.columns.push_back(std::move(*items));
  }
  out->Append(std::move(rows));
  return status;
}

Result<NodePtr> Unbatch(const NodePtr& input) { return MakeNode<UnbatchOperation>({input}, input); }

}  // namespace rowtree
