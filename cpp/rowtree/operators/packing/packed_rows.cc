#include "rowtree/operators/packing/packed_rows.h"

#include <numeric>

#include "rowtree/data/nulls.h"
#include "rowtree/data/row_names.h"

namespace rowtree {

Status PackedLayout::CheckType(size_t input, DType dtype, ShapeView shape) const {
  if (shape.size() != 1) {
    return Status::Invalid("column ", Quote(inputs[input]), " has shape ", ShapeText(shape),
                           ": give it one dimension");
  }
  constexpr std::array kSigned = {DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64};
  if (labels != input || shape[0] == 0 || std::ranges::count(kSigned, dtype) > 0) return {};
  return Status::Invalid("column ", Quote(inputs[input]), " is ", dtype, ", and labels must hold ",
                         kIgnoredLabel, ": cast it to int32");
}

Status PackedLayout::OtherLength(size_t input, int64_t own, int64_t first) const {
  return Status::Invalid("column ", Quote(inputs[input]), " has length ", own, " and column ",
                         Quote(inputs[0]), " has ", first, ": give them one length");
}

void PackedRows::Begin(std::span<const DType> dtypes, int64_t rows) {
  for (const DType dtype : dtypes) columns_.emplace_back(dtype, 1);
  while (columns_.size() < layout_.outputs.size()) columns_.emplace_back(DType::kInt32, 1);
  if (rows == 0) return;
  for (ColumnBuilder& column : columns_) {
    column.ReserveBytes(rows * layout_.length * ItemSize(column.dtype()));
  }
}

int64_t PackedRows::ByteSize() const {
  int64_t bytes = 0;
  for (const ColumnBuilder& column : columns_) bytes += column.ByteSize();
  return bytes;
}

Result<int64_t> PackedRows::Admit(const Chunk& chunk, int64_t row) {
  if (const Status status = Check(chunk, row); !status.ok()) return status.At(NameRow(chunk, row));
  const int64_t size = chunk.columns[0].elements(row);
  if (size > 0 && columns_.empty()) {
    std::vector<DType> dtypes(chunk.columns.size());
    std::ranges::transform(chunk.columns, dtypes.begin(), &Column::dtype);
    Begin(dtypes);
  }
  return size;
}

Status PackedRows::Check(const Chunk& chunk, int64_t row) const {
  for (size_t i = 0; i < chunk.columns.size(); ++i) {
    const Column& column = chunk.columns[i];
    if (column.IsNull(row)) return NullError(column, row, chunk.names[i], "a packed row");
    RT_TRY(layout_.CheckType(i, column.dtype(), column.shape(row)));
    if (column.elements(row) != chunk.columns[0].elements(row)) {
      return layout_.OtherLength(i, column.elements(row), chunk.columns[0].elements(row));
    }
    if (!columns_.empty() && column.dtype() != columns_[i].dtype() && column.elements(row) > 0) {
      return Status::Invalid("column ", Quote(chunk.names[i]), " is ", column.dtype(),
                             " and earlier rows are ", columns_[i].dtype(),
                             ": cast them to one dtype");
    }
  }
  return {};
}

void PackedRows::AddFrom(const Chunk& chunk, int64_t row, int64_t first, int64_t count) {
  const auto copy = [&](size_t input, int64_t from, int64_t elements, ColumnBuilder* out) {
    const Column& column = chunk.columns[input];
    out->AddElements(column, column.start(row) + from, elements);
    return Status();
  };
  std::ignore = Add(chunk.ids[row], OriginOf(chunk, row), first, count, copy);
}

void PackedRows::AddIgnoredLabel(ColumnBuilder* labels) {
  // A narrower integer is the first bytes of a wider one.
  std::memcpy(labels->AddNumbers(1), &kIgnoredLabel, ItemSize(labels->dtype()));
}

void PackedRows::EndPiece(int64_t count) {
  if (const size_t inputs = layout_.inputs.size(); inputs < columns_.size()) {
    std::fill_n(reinterpret_cast<int32_t*>(columns_[inputs].AddNumbers(count)), count, ++pieces_);
    auto* positions = reinterpret_cast<int32_t*>(columns_[inputs + 1].AddNumbers(count));
    std::iota(positions, positions + count, 0);
  }
  filled_ += count;
  if (filled_ == layout_.length) EndRow();
}

void PackedRows::EndRow() {
  for (ColumnBuilder& column : columns_) column.EndRows({&layout_.length, 1});
  origins_.EndRow();
  filled_ = pieces_ = 0;
}

Status PackedRows::Pad() {
  if (filled_ == 0) return {};
  for (size_t i = paddings_.size(); i < layout_.pads.size(); ++i) {
    ColumnBuilder empty(columns_[i].dtype(), 1);
    empty.EndRows(Shape{0});
    Column padding;
    RT_TRY(layout_.pads[i]
               ->Apply(std::move(empty).Finish(), {}, &padding)
               .At("column ", Quote(layout_.inputs[i])));
    paddings_.push_back(std::move(padding));
  }
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (i < paddings_.size()) {
      columns_[i].AddElements(paddings_[i], paddings_[i].start(0), room());
    } else {
      columns_[i].AddBlanks(room());
    }
  }
  EndRow();
  return {};
}

Rows PackedRows::Take() {
  const int64_t full = size();
  if (full == 0) return {};
  const Array<RowId> ids = std::exchange(ids_, {}).Finish();
  Chunk chunk{{layout_.outputs, {}}, ids.Slice(0, full)};
  chunk.origins = origins_.Finish();
  // The row that has been begun moves to new columns.
  for (ColumnBuilder& column : columns_) {
    if (filled_ > 0) column.EndRows({&filled_, 1});
    const Column all = std::exchange(column, {column.dtype(), 1}).Finish();
    chunk.columns.push_back(all.Reshaped(full, {layout_.length}));
    column.AddElements(all, all.start(full), filled_);
  }
  if (filled_ > 0) ids_.Append(ids[full]);
  return Rows(std::move(chunk));
}

}  // namespace rowtree
