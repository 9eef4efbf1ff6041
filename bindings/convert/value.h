// Converts Python objects to the values of columns. Everything here needs the GIL, and may throw.
#pragma once

#include "bindings/convert/objects.h"
#include "rowtree/data/column_builder.h"
#include "rowtree/data/nulls.h"

namespace rowtree::python {

// A view of one value. Python's ints become int64 and its floats float64, and even lists of one
// kind become arrays, in which None is a null. Whatever no array holds exactly becomes an object,
// as does None by itself.
class Value {
 public:
  // Makes this a view of `object`, and keeps the data alive until the next call.
  Status Read(const py::handle& object);
  // Is like `Read`, but always makes an object.
  Status ReadWhole(const py::handle& object);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }

  // Copies the value as one row into `column`, which must have its dtype and rank.
  void AppendTo(ColumnBuilder* column) const;

  // Returns a column of one row. With `share`, it may use the object's memory instead of a copy.
  Column ToColumn(bool share) const;

 private:
  template <typename T>
  Status SetNumber(DType dtype, T number);
  Status Keep(ColumnBuilder elements);
  Status ReadList(const py::handle& list);
  Status ReadArray(py::object array);
  Status ReadMasked(const py::handle& array);
  // Reads the elements of `shape_`. It returns false if they have no dtype in common.
  bool ReadElements(std::span<const py::object> elements);

  DType dtype_ = DType::kBool;
  Shape shape_;
  py::object owner_;        // It owns the memory of `bytes_`, unless `scalar_` or `writer_` does.
  std::string_view bytes_;  // The numbers, or else one text or object.
  std::optional<Column> built_;  // If set, it holds the value in place of `bytes_`.
  uint64_t scalar_ = 0;
  object::Writer writer_;
};

// Copies `value` into a column of one row.
Result<Column> RowOf(const py::handle& value);

// Returns a column with one row for each item of `values`. The items' shapes may differ.
Result<Column> RowsOf(const py::handle& values, bool share);

// Converts `fill_null`, which is None, a dict by column or one value. It is fitted to `schema`, if
// that is known.
Result<Fills> FillsOf(const py::handle& fill_null, const std::optional<Schema>& schema);

}  // namespace rowtree::python
