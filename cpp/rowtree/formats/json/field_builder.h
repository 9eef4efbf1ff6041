// Converting the JSON values at one path to a column.
#pragma once

#include "rowtree/data/column_builder.h"
#include "rowtree/formats/arrow/import.h"
#include "rowtree/formats/json/layout.h"

namespace rowtree::json {

// Returns the dtype that holds this one value as a whole.
DType DTypeOf(const Document& row, const Token& value);

// Fails if the value has a fault that no dtype would cure.
Status CheckValue(Document* row, std::string_view column, const Token& value);

// Returns the error for a value that is not `expected`. Its remedy is to state the dtype `wider`,
// unless `CheckValue` fails.
Status Misfit(Document* row, std::string_view column, const Token& value, std::string_view expected,
              DType wider);

class FieldBuilder {
 public:
  // All three must outlive the builder.
  FieldBuilder(std::string_view name, const Field& field, Document* row)
      : name_(name), field_(field), row_(row), column_(field.type.dtype, field.type.shape.size()) {}

  // Adds a row. `value` is that of the first `steps` of the field's path, or null if it is missing.
  Status Add(const Token* value, size_t steps);
  void Reserve(int64_t factor);
  arrow::Runs Finish() &&;

 private:
  using Steps = std::span<const std::optional<std::string>>;

  // Returns the builder of the current run, after starting a new run if the dtype changes.
  ColumnBuilder* RunOf(DType dtype);

  Status AddObject(const Token* value, Steps steps, const auto& write_leaf);
  Status AddArray(const Token* value, Steps steps);
  // Finds the values at the end of `steps`, and the shape that they make from `axis` on.
  Status FindLeaves(const Token* value, Steps steps, size_t axis);
  Status AddScalar(const Token* value, ColumnBuilder* out);
  bool AddNumber(const Token& value, char* out);

  Status BadText(const Token& value, const Status& fault) const;
  Status Refuse(const Token& value) const;

  std::string_view name_;
  const Field& field_;
  Document* row_;
  arrow::Runs runs_;
  ColumnBuilder column_;

  // These describe the row that is being added.
  std::vector<const Token*> leaves_;
  Shape shape_;
  bool even_ = true;
  bool null_array_ = false;
  object::Writer writer_;
};

}  // namespace rowtree::json
