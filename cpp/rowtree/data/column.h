// The values of one column in many rows.
#pragma once

#include <string_view>

#include "rowtree/data/buffer.h"
#include "rowtree/data/dtype.h"
#include "rowtree/data/shape.h"

namespace rowtree {

// Holds one array for each row, all of one dtype and rank. An "element" is one number, string or
// object. The elements of all rows lie end to end, in C order. A column is "uniform" if it stores
// one shape for all rows, and "ragged" if it stores a shape for each.
//
// An element may be null. Its place then holds NaN, NaT, zero or no bytes. A whole array may be
// null too, and then has no elements. Code that cannot keep nulls must look for them (nulls.h).
//
// Copies and slices share memory. The pointers and views that a column returns are valid while any
// of them lives, except that a view of a shape needs this very object. Indices are not checked.
class Column {
 public:
  Column() = default;
  // Makes a uniform column of numbers that shares `data`.
  Column(DType dtype, int64_t rows, Shape shape, Array<char> data);
  // Makes a column with one string in each row. Row i is `data` from starts[i] to starts[i + 1].
  Column(DType dtype, Array<char> data, Array<int64_t> starts);

  DType dtype() const { return dtype_; }
  int64_t size() const { return rows_; }
  size_t rank() const { return shape_.size(); }
  bool ragged() const { return row_starts_.size() > 0; }

  ShapeView shape(int64_t row) const {
    if (!ragged()) return shape_;
    return {row_shapes_.data() + (row * std::ssize(shape_)), rank()};
  }

  // Returns the index of the row's first element, which in a slice need not be 0 for row 0. `row`
  // may be size(). `address` and `element` take such indices.
  int64_t start(int64_t row) const {
    return ragged() ? row_starts_[row] : first_element_ + (row * row_elements_);
  }
  int64_t elements(int64_t row, int64_t rows = 1) const { return start(row + rows) - start(row); }

  char* address(int64_t element) const {
    return data_.data() + (IsVariable(dtype_) ? text_starts_[element] : element * ItemSize(dtype_));
  }
  std::string_view element(int64_t i) const { return {address(i), address(i + 1)}; }
  char* data() const { return address(start(0)); }
  // Returns the bytes of `rows` rows, starting at `row`.
  std::string_view bytes(int64_t row, int64_t rows = 1) const {
    return {address(start(row)), address(start(row + rows))};
  }
  // Returns their elements. `T` must be the C++ type of dtype().
  template <typename T>
  std::span<T> numbers(int64_t row, int64_t rows = 1) const {
    return {reinterpret_cast<T*>(address(start(row))), static_cast<size_t>(elements(row, rows))};
  }
  // Returns the buffer that `address` points into. Holding a copy keeps it alive.
  const Array<char>& memory() const { return data_; }
  // In a text column, element i is `memory` from text_starts()[i] to text_starts()[i + 1].
  const int64_t* text_starts() const { return text_starts_.data(); }
  int64_t ByteSize() const;

  // If this is false there are no nulls. If it is true, there may be.
  bool nullable() const { return null_elements_.size() > 0 || null_arrays_.size() > 0; }
  bool IsNullElement(int64_t i) const {
    return null_elements_.size() > 0 && null_elements_[i] != 0;
  }
  // Returns whether the row's whole value is null, be it a scalar or an array.
  bool IsNull(int64_t row) const {
    if (rank() == 0) return IsNullElement(start(row));
    return null_arrays_.size() > 0 && null_arrays_[row] != 0;
  }
  // These hold a byte for each element and for each row, which is 1 if that is null. Either may be
  // empty. The first is indexed as `element` is.
  const Array<char>& null_elements() const { return null_elements_; }
  const Array<char>& null_arrays() const { return null_arrays_; }
  void SetNulls(Array<char> elements, Array<char> arrays = {}) {
    null_elements_ = std::move(elements);
    null_arrays_ = std::move(arrays);
  }

  Column Slice(int64_t first, int64_t rows) const;
  // Returns a view of the same elements as `rows` rows of `shape`. No whole array is null in it.
  Column Reshaped(int64_t rows, Shape shape) const;
  // Returns a ragged view of the same elements. `shapes` holds `rank` lengths for each row.
  Column Reshaped(int64_t rows, size_t rank, Array<int64_t> shapes) const;
  // Returns the first row whose shape differs from that of row 0, or size() if none does.
  int64_t FindDifferentShape() const;

 private:
  friend class ColumnBuilder;

  DType dtype_ = DType::kUInt8;
  int64_t rows_ = 0;
  Array<char> data_;
  Array<int64_t> text_starts_;  // Empty unless the dtype is text or object.
  Array<char> null_elements_;
  Array<char> null_arrays_;

  Shape shape_;  // In a ragged column, only its length is used.
  int64_t first_element_ = 0;
  int64_t row_elements_ = 0;

  Array<int64_t> row_starts_;  // This and the next are empty unless the column is ragged.
  Array<int64_t> row_shapes_;
};

}  // namespace rowtree
