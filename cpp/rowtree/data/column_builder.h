// Making a column row by row.
#pragma once

#include "rowtree/base/bytes.h"
#include "rowtree/data/column.h"

namespace rowtree {

// Builds a column in new memory. Add a row's elements, then call `EndRows` with its shape, which
// must have the builder's rank and that many elements. The column is uniform if all shapes agree.
class ColumnBuilder {
 public:
  ColumnBuilder(DType dtype, size_t rank);

  DType dtype() const { return dtype_; }
  size_t rank() const { return shape_.size(); }
  int64_t size() const { return rows_; }
  int64_t ByteSize() const { return data_.size(); }
  void ReserveBytes(int64_t bytes) { data_.Reserve(bytes); }

  // Adds `count` uninitialised numbers and returns their address, valid until the next call.
  char* AddNumbers(int64_t count) { return data_.Extend(count * ItemSize(dtype_)); }
  // Returns the same room without adding it, for a writer that may write past its last number. A
  // later `AddNumbers` of at most `count` keeps what was written.
  char* PeekNumbers(int64_t count) { return data_.Peek(count * ItemSize(dtype_)); }
  void AddText(std::string_view text) {
    data_.Append(text);
    text_starts_.Append(data_.size());
  }
  // Adds each string. Returns a view of the copies, end to end, valid until the next call.
  std::string_view AddTexts(std::span<const std::string_view> texts);
  void AddElements(const Column& from, int64_t first, int64_t count);
  // Adds `count` zeros or empty strings.
  void AddBlanks(int64_t count);
  void AddNull();
  // Adds an element from an `object::Writer`, which may be a null.
  void AddObject(std::string_view encoded);

  // Ends `count` rows, each of `shape`.
  void EndRows(ShapeView shape, int64_t count = 1) {
    if (ragged_ || !SameShape(shape, shape_)) [[unlikely]] {
      RecordShape(shape, count);
    }
    rows_ += count;
  }

  // Adds and ends a row whose whole value is null.
  void AddNullRow();

  // Copies whole rows of `from`, and ends them.
  void AddRows(const Column& from, int64_t first, int64_t count = 1);

  // Elements after the last ended row are dropped.
  Column Finish() &&;

 private:
  void RecordShape(ShapeView shape, int64_t count);
  int64_t CountElements() const;

  DType dtype_;
  int64_t rows_ = 0;
  bool ragged_ = false;
  Shape shape_;  // The shape of row 0.
  ArrayBuilder<char> data_;
  ArrayBuilder<int64_t> text_starts_;
  ArrayBuilder<int64_t> row_shapes_;
  ArrayBuilder<char> null_elements_;  // This and the next end at their last null.
  ArrayBuilder<char> null_arrays_;
};

// These return a column of one row that holds one value.
Column TextScalar(DType dtype, std::string_view text);
template <typename T>
Column NumberScalar(DType dtype, T number) {
  Column column(dtype, 1, {}, Array<char>(sizeof number));
  Store(column.address(0), number);
  return column;
}

}  // namespace rowtree
