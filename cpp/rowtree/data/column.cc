#include "rowtree/data/column.h"

namespace rowtree {

Column::Column(DType dtype, int64_t rows, Shape shape, Array<char> data)
    : dtype_(dtype),
      rows_(rows),
      data_(std::move(data)),
      shape_(std::move(shape)),
      row_elements_(NumElements(shape_)) {}

Column::Column(DType dtype, Array<char> data, Array<int64_t> starts)
    : Column(dtype, starts.size() - 1, {}, std::move(data)) {
  text_starts_ = std::move(starts);
}

int64_t Column::ByteSize() const {
  const int64_t offsets = IsVariable(dtype_) ? elements(0, rows_) * int64_t{sizeof(int64_t)} : 0;
  return std::ssize(bytes(0, rows_)) + offsets;
}

Column Column::Slice(int64_t first, int64_t rows) const {
  Column slice = *this;
  slice.rows_ = rows;
  if (null_arrays_.size() > 0) slice.null_arrays_ = null_arrays_.Slice(first, rows);
  if (ragged()) {
    slice.row_starts_ = row_starts_.Slice(first, rows + 1);
    slice.row_shapes_ = row_shapes_.Slice(first * std::ssize(shape_), rows * std::ssize(shape_));
  } else {
    slice.first_element_ = start(first);
  }
  return slice;
}

Column Column::Reshaped(int64_t rows, Shape shape) const {
  Column reshaped(dtype_, rows, std::move(shape), data_);
  reshaped.text_starts_ = text_starts_;
  reshaped.null_elements_ = null_elements_;
  reshaped.first_element_ = start(0);
  return reshaped;
}

Column Column::Reshaped(int64_t rows, size_t rank, Array<int64_t> shapes) const {
  Column reshaped = Reshaped(rows, Shape(rank));
  reshaped.row_shapes_ = std::move(shapes);
  reshaped.row_starts_ = Array<int64_t>(rows + 1);
  reshaped.row_starts_[0] = start(0);
  for (int64_t row = 0; row < rows; ++row) {
    reshaped.row_starts_[row + 1] = reshaped.row_starts_[row] + NumElements(reshaped.shape(row));
  }
  return reshaped;
}

int64_t Column::FindDifferentShape() const {
  if (!ragged()) return rows_;
  int64_t row = 0;
  while (row < rows_ && SameShape(shape(row), shape(0))) ++row;
  return row;
}

}  // namespace rowtree
