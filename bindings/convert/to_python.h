// Converts rows to Python objects. Everything here needs the GIL.
#pragma once

#include "bindings/runtime/interpreter.h"
#include "rowtree/data/chunk.h"

namespace rowtree::python {

// Returns the names as interned strings, which a dict looks up fastest.
std::vector<py::object> InternedKeys(const Names& names);

// Fails if `Stacked` would have to put a null among integers or bools.
Status CheckStackable(const Chunk& chunk);

// Converts the rows of one column. Arrays of numbers are views of the column, and keep it alive.
class ColumnExporter {
 public:
  explicit ColumnExporter(Column column) : column_(std::move(column)) {}

  // Returns a NumPy array, or for a row of rank 0 a NumPy scalar, str, bytes or object. A null is
  // None, except among floats, and an array of integers with one is an array of objects.
  py::object Value(int64_t row);
  // Like `Value`, but reuses the last call's array object if nobody has kept or changed it.
  py::object RecycledValue(int64_t row);
  // Returns all the rows as one array. If their shapes differ, it is an object array of arrays.
  py::object Stacked();

 private:
  py::object Array(int64_t row, int64_t rows, ShapeView shape);
  bool IsAsciiStr(int64_t first_element, int64_t count) const;
  py::object Element(int64_t element, bool ascii) const;

  Column column_;
  py::object recycled_;
  py::object owner_;  // A capsule that holds the column's memory. It is made on first use.
};

// Converts the rows of a table, each value as ColumnExporter does.
class RowExporter {
 public:
  RowExporter() = default;
  explicit RowExporter(const Table<Column>& table) { Reset(table); }

  // Switches to another table, and keeps the keys if its names are the same.
  void Reset(const Table<Column>& table);
  std::span<ColumnExporter> columns() { return columns_; }

  py::object Dict(int64_t row);
  py::object Tuple(int64_t row);
  // Returns a list of (name, value) tuples.
  py::object Pairs(int64_t row);
  // Returns a dict from each name to all the rows of its column.
  py::object StackedDict();

 private:
  Names names_;
  std::vector<py::object> keys_;
  std::vector<ColumnExporter> columns_;
};

}  // namespace rowtree::python
