#include "rowtree/formats/arrow/import.h"

#include "rowtree/data/column_builder.h"
#include "rowtree/formats/arrow/scalars.h"

namespace rowtree::arrow {
namespace {

// Makes an object of each row in `ranges`. On failure, `*out` holds those before the bad one.
Status ImportObjects(ArrayView array, std::span<const Range> ranges, Column* out) {
  ColumnBuilder builder(DType::kObject, 0);
  object::Writer writer;
  const auto add_all = [&]() -> Status {
    for (const Range range : ranges) {
      for (int64_t row = range.first; row < range.end; ++row) {
        writer.Clear();
        RT_TRY(array.ReadObject(row, &writer));
        builder.AddObject(writer.encoded());
        builder.EndRows({});
      }
    }
    return {};
  };
  Status status = add_all();
  *out = std::move(builder).Finish();
  return status;
}

void AddRange(Range range, std::vector<Range>* ranges) {
  if (range.size() == 0) return;
  if (ranges->empty() || ranges->back().end != range.first) return ranges->push_back(range);
  ranges->back().end = range.end;
}

// Returns the values of whole tensors in C order.
Column Transposed(const Column& values, const Layout& tensor) {
  std::vector<int64_t> order = {0};
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    for (const int64_t start : std::exchange(order, {})) {
      for (int64_t i = 0; i < tensor.shape[axis]; ++i) {
        order.push_back(start + (i * tensor.strides[axis]));
      }
    }
  }
  ColumnBuilder builder(values.dtype(), 0);
  builder.ReserveBytes(values.ByteSize());
  while (tensor.width > 0 && builder.size() + tensor.width <= values.size()) {
    for (const int64_t i : order) builder.AddElements(values, builder.size() + i, 1);
    builder.EndRows({}, tensor.width);
  }
  return std::move(builder).Finish();
}

// Reads lists of scalars as arrays. It first finds each row's shape and where its values are, and
// then converts the values of all rows at once.
class ArrayImporter {
 public:
  ArrayImporter(ArrayView top, const ValueType& type, std::shared_ptr<void> owner)
      : type_(type), owner_(std::move(owner)), levels_{top} {
    for (ArrayView array = top; !array.layout().is_scalar(); array = array.child()) {
      levels_.push_back(array.child());
      if (array.layout().is_list()) depth_ = levels_.size() - 1;
    }
  }

  Status Import(Range rows, Runs* out) {
    if (const Found found = Locate(rows); found == Found::kArray) {
      Column values;
      Status status = ImportValues(&values);
      const int64_t count = status.ok() ? rows.size() : values.size() / NumElements(shape_);
      if (count > 0) out->push_back(values.Reshaped(count, shape_));
      return status;
    }
    const Status misfit = LocateEach(&rows);
    Column arrays;
    Column objects;
    Status array_status = ImportArrays(&arrays);
    Status object_status = ImportObjects(levels_[0], uneven_, &objects);

    // Moves `count` rows from the front of `from`, and returns whether it had as many.
    const auto take = [&](int64_t count, Column* from) {
      const int64_t taken = std::min(count, from->size());
      if (taken > 0) out->push_back(from->Slice(0, taken));
      *from = from->Slice(taken, from->size() - taken);
      rows.first += taken;
      return taken == count;
    };
    for (const Range uneven : uneven_) {
      if (!take(uneven.first - rows.first, &arrays)) return array_status;
      if (!take(uneven.size(), &objects)) return object_status;
    }
    return take(rows.size(), &arrays) ? misfit : array_status;
  }

 private:
  enum class Found : uint8_t { kArray, kNull, kUneven, kOtherShape };

  // If the rows are arrays of one shape, sets `shape_` and adds their values to `values_`.
  Found Locate(Range rows) {
    shape_.assign(type_.shape.size(), kVaries);
    found_.clear();
    if (const Found found = Descend(0, 0, rows); found != Found::kArray) return found;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      const int64_t declared = type_.shape[axis];
      if (shape_[axis] == kVaries) shape_[axis] = std::max<int64_t>(declared, 0);
      if (declared != kVaries && declared != shape_[axis]) return Found::kOtherShape;
    }
    for (const Range range : found_) AddRange(range, &values_);
    return Found::kArray;
  }

  Found Descend(size_t level, size_t axis, Range range) {
    if (range.size() == 0) return Found::kArray;
    const Found null = axis == 0 ? Found::kNull : Found::kUneven;
    if (level == depth_) {
      AddRange(range, &found_);
      return axis < shape_.size() ? null : Found::kArray;  // The null type has no rank of its own.
    }
    const ArrayView array = levels_[level];
    for (int64_t i = range.first; array.validity() != nullptr && i < range.end; ++i) {
      if (array.IsNull(i)) return null;
    }
    if (array.kind() == Layout::Kind::kMember) {
      return Descend(level + 1, axis, {range.first + array.offset(), range.end + array.offset()});
    }
    if (array.kind() == Layout::Kind::kFixedList) {
      for (const int64_t length : array.layout().shape) shape_[axis++] = length;
    } else {
      if (shape_[axis] == kVaries) shape_[axis] = array.ItemsAt(range.first).size();
      for (int64_t i = range.first; i < range.end; ++i) {
        if (array.ItemsAt(i).size() != shape_[axis]) return Found::kUneven;
      }
      ++axis;
    }
    // Only the items of list views need not follow each other.
    const int64_t step = array.kind() == Layout::Kind::kListView ? 1 : range.size();
    Found found = Found::kArray;
    for (int64_t i = range.first; i < range.end && found == Found::kArray; i += step) {
      found = Descend(level + 1, axis, {array.ItemsAt(i).first, array.ItemsAt(i + step - 1).end});
    }
    return found;
  }

  // Locates the rows one by one. On failure, `*rows` ends before the bad one.
  Status LocateEach(Range* rows) {
    const ArrayView top = levels_[0];
    if (top.kind() == Layout::Kind::kList && top.validity() == nullptr && depth_ == 1 &&
        type_.shape == Shape{kVaries}) {
      int64_t* length = shapes_.Extend(rows->size());
      for (int64_t row = rows->first; row < rows->end; ++row) *length++ = top.ItemsAt(row).size();
      AddRange({top.IntegerAt(rows->first), top.IntegerAt(rows->end)}, &values_);
      return {};
    }
    for (int64_t row = rows->first; row < rows->end; ++row) {
      const Found found = Locate({row, row + 1});
      if (found == Found::kOtherShape) {
        rows->end = row;
        return Status::DataError("its shape is not ", ShapeText(type_.shape),
                                 ", as at the start: read this file by itself");
      }
      if (found == Found::kUneven) {
        AddRange({row, row + 1}, &uneven_);
        continue;
      }
      if (found == Found::kNull) std::ranges::fill(shape_, 0);
      shapes_.Append(shape_);
      nulls_.Append(found == Found::kNull ? 1 : 0);
    }
    return {};
  }

  Status ImportValues(Column* out) const {
    Status status = ImportScalars(levels_[depth_], type_.dtype, values_, owner_, out);
    if (depth_ > 0 && !levels_[depth_ - 1].layout().strides.empty()) {
      *out = Transposed(*out, levels_[depth_ - 1].layout());
    }
    return status;
  }

  Status ImportArrays(Column* out) {
    Column values;
    Status status = ImportValues(&values);
    const size_t rank = type_.shape.size();
    int64_t rows = shapes_.size() / std::ssize(type_.shape);
    *out = values.Reshaped(rows, rank, std::move(shapes_).Finish());
    if (Array<char> nulls = std::move(nulls_).Finish(); std::ranges::count(nulls, 1) > 0) {
      out->SetNulls(values.null_elements(), std::move(nulls));
    }
    while (out->elements(0, rows) > values.size()) --rows;
    *out = out->Slice(0, rows);
    return status;
  }

  const ValueType& type_;
  std::shared_ptr<void> owner_;
  std::vector<ArrayView> levels_;  // From the top-level field down to the scalars.
  size_t depth_ = 0;               // The level below the last list.

  Shape shape_;  // This and the next are about the rows that were last located.
  std::vector<Range> found_;

  std::vector<Range> uneven_;  // The rows that are objects. The rest is about the others.
  std::vector<Range> values_;
  ArrayBuilder<int64_t> shapes_;
  ArrayBuilder<char> nulls_;
};

}  // namespace

bool CanHold(const Field& field, const ValueType& type) {
  if (type.dtype == DType::kObject) return type.shape.empty();
  if (field.type.dtype == DType::kObject) return false;
  const Layout* scalar = &field.layout;
  while (!scalar->children.empty()) scalar = scalar->children.data();
  const size_t rank = field.type.shape.size();
  if (scalar->kind == Layout::Kind::kNull) return rank <= type.shape.size();
  return field.type.dtype == type.dtype && rank == type.shape.size();
}

Status ImportColumn(const Field& field, const ValueType& type,
                    const std::shared_ptr<Owned<CArray>>& array, bool share, int64_t first,
                    int64_t rows, Runs* out) {
  if (rows == 0) return {};
  const ArrayView top(field.layout, **array);
  const Range range{first, first + rows};
  if (type.dtype != DType::kObject) {
    return ArrayImporter(top, type, share ? array : nullptr).Import(range, out);
  }
  Column objects;
  Status status = ImportObjects(top, {&range, 1}, &objects);
  if (objects.size() > 0) out->push_back(std::move(objects));
  return status;
}

int64_t CountRows(const Runs& runs) {
  int64_t rows = 0;
  for (const Column& run : runs) rows += run.size();
  return rows;
}

Rows JoinRuns(const Table<Runs>& table, const Array<RowId>& ids) {
  struct Cursor {
    const Column* run;
    int64_t row = 0;
  };
  std::vector<Cursor> cursors;
  cursors.reserve(table.columns.size());
  for (const Runs& runs : table.columns) cursors.push_back({runs.data()});
  Rows rows;
  while (rows.size() < ids.size()) {
    int64_t count = ids.size() - rows.size();
    for (const Cursor& cursor : cursors) count = std::min(count, cursor.run->size() - cursor.row);
    Chunk chunk{{table.names, {}}, ids.Slice(rows.size(), count)};
    for (Cursor& cursor : cursors) {
      chunk.columns.push_back(cursor.run->Slice(cursor.row, count));
      cursor.row += count;
      if (cursor.row == cursor.run->size()) cursor = {cursor.run + 1};
    }
    rows.Append(std::move(chunk));
  }
  return rows;
}

}  // namespace rowtree::arrow
