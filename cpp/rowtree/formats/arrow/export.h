// Columns to Arrow arrays.
#pragma once

#include "rowtree/data/column_builder.h"
#include "rowtree/data/object.h"
#include "rowtree/formats/arrow/abi.h"
#include "rowtree/formats/arrow/object_type.h"

namespace rowtree::arrow {

// The whole type of each column.
using RowType = Table<ObjectType>;

RowType RowTypeOf(const Schema& schema);

// Returns the type as an Arrow struct.
Result<Owned<CSchema>> ExportSchema(const RowType& type);

// Builds one Arrow array. Its type must outlive it, and hold all that is added (infer.h).
class ArrayExporter {
 public:
  explicit ArrayExporter(const ObjectType& type);

  // Numbers and text that come in one call are not copied. NaT becomes null.
  void AddRows(const Column& rows);
  Result<Owned<CArray>> Finish() &&;

 private:
  void AddArrays(const Column& rows, size_t axis);
  void AddElements(const Column& rows);
  void Add(object::View value);
  void AddFields(object::View dict);
  void AddNumber(DType dtype, std::string_view number);
  void AddNull();
  void EndList(int64_t length);
  ColumnBuilder& scalars();

  const ObjectType* type_;
  int64_t size_ = 0;
  std::vector<ArrayExporter> children_;
  std::vector<int64_t> nulls_;     // Which lists, structs or maps are null.
  ArrayBuilder<int64_t> offsets_;  // Of lists that vary, and of maps.
  std::optional<Column> shared_;   // The scalars, until more come.
  ColumnBuilder scalars_;
};

// Returns a record batch of `rows` rows.
Result<Owned<CArray>> ExportBatch(const Names& names, std::vector<ArrayExporter> columns,
                                  int64_t rows);

}  // namespace rowtree::arrow
