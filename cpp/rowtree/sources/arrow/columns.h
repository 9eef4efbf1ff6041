// The columns of a source of Arrow data, whose files may differ in their types.
#pragma once

#include <map>

#include "rowtree/data/nulls.h"
#include "rowtree/formats/arrow/import.h"

namespace rowtree {

using StatedTypes = std::map<std::string, DType>;

struct ArrowColumn {
  ValueType type;
  std::string top_name;  // The top-level field that holds it.
  std::string root;      // The name that selected it, which may be that of a struct around it.
  bool stated = false;   // The user gave its dtype.
  bool untyped = false;  // No schema had more than Arrow's null type for it.
};

class ArrowColumns {
 public:
  // Selects `names`, or all the columns of the first schema, with types that hold the values of
  // every schema. A field that conflicts with earlier ones is refused only when it is read.
  static Result<ArrowColumns> Unify(std::span<const arrow::Owned<arrow::CSchema>> schemas,
                                    const std::optional<NameList>& names, const StatedTypes& types);

  Result<ArrowColumns> Select(const Names& wanted) const;

  const Names& names() const { return columns_.names; }
  Schema schema() const;
  // Returns the top-level fields to read. It has one even if only the number of rows matters.
  NameList TopNames() const;

 private:
  friend class BatchImporter;

  Table<ArrowColumn> columns_;
  Names unpruned_;
  Names whole_;  // The columns of objects.
  std::string first_field_;
};

// The columns as saved states know them: the scalars of the first file, each as an array.
struct ArrowIdentity {
  static ArrowIdentity Of(const arrow::CSchema& first, const std::optional<NameList>& names,
                          const StatedTypes& types);

  NameList names;
  NameList types;
};

// The top-level arrays of a batch. Each lives by itself, so that a user who keeps one column does
// not keep all.
using ArrowArrays = std::vector<std::shared_ptr<arrow::Owned<arrow::CArray>>>;

// Makes rows of the batches that have one schema. Any number of threads may use it.
class BatchImporter {
 public:
  static Result<BatchImporter> Make(const ArrowColumns& columns, const arrow::CSchema& schema);

  // Appends a row for each id, from row `first` of the arrays on. With `share`, they may be views.
  // On failure it has appended those before the bad one, and the message names the column.
  Status Import(const ArrowArrays& arrays, int64_t first, const Array<RowId>& ids, bool share,
                const Fills& fills, Rows* out) const;

  // Returns the field that holds a column, unless these batches lack it.
  const std::optional<arrow::Field>& field(size_t column) const { return fields_[column]; }

 private:
  Status ImportOne(size_t index, const ArrowArrays& arrays, int64_t first, int64_t rows, bool share,
                   arrow::Runs* out) const;

  Table<ArrowColumn> columns_;
  std::vector<std::optional<arrow::Field>> fields_;  // Unset where a struct lacks the field.
};

}  // namespace rowtree
