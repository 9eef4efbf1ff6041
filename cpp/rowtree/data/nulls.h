// Finding the nulls that a step or a format cannot keep, and replacing them as `fill_null` says.
#pragma once

#include "rowtree/data/chunk.h"
#include "rowtree/data/schema.h"

namespace rowtree {

// What some values are about to enter. Floats and times enter anything, as NaN and NaT, and a null
// in place of a whole array enters nothing.
enum class Holder : uint8_t {
  kNumpyArray,  // It holds None among text and objects.
  kPlainValues,
};

// Returns the first row with a null that `holder` cannot hold, or the column's size if none has.
int64_t FindNull(const Column& column, Holder holder);

// Returns the error for such a row of the column `name`. `holder` is a noun, as in "a batch".
Status NullError(const Column& column, int64_t row, std::string_view name, std::string_view holder);

bool AllNull(const Column& column);

// The values that replace nulls. Each is a column of one row. A scalar replaces each null element,
// and makes a null array empty, or full if its shape is fixed. An array replaces a null array.
class Fills {
 public:
  Fills() = default;
  explicit Fills(Table<Column> by_name) : values_(std::move(by_name)) {}
  // The value goes to each column that it fits without loss: a number to numbers and bools, a bool
  // to bools, text to text, and a list to lists.
  explicit Fills(Column for_all) : for_all_(std::move(for_all)) {}

  // Returns these fills for a dataset of `schema`. It fails if one that is given by name does not
  // fit its column.
  Result<Fills> Fit(const Schema& schema) const;

  bool empty() const { return values_.columns.empty() && !for_all_; }
  // After `Fit`, returns whether the column's nulls are replaced.
  bool Covers(std::string_view name) const { return values_.names.contains(name); }
  // Returns the arguments for a step's identity, each after a comma.
  std::string Identify() const;

  // Replaces the nulls in whichever columns `table` has. After `Fit`, it fails only for a column
  // whose type was not known.
  Status Apply(Table<Column>* table) const;

 private:
  Table<Column> values_;
  std::optional<Column> for_all_;
  Schema schema_;
};

}  // namespace rowtree
