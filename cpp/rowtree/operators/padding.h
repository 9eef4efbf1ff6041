// Giving the rows of a batch one shape.
#pragma once

#include "rowtree/data/chunk.h"
#include "rowtree/data/schema.h"

namespace rowtree {

// Pads each dimension to the longest of the rows, with zeros or empty texts by default.
class Padding {
 public:
  Padding() = default;
  // `values` has one scalar for each column that is padded with something else.
  // With `only`, no other columns are padded.
  explicit Padding(Table<Column> values, std::optional<Names> only = std::nullopt)
      : values_(std::move(values)), only_(std::move(only)) {}

  // Returns the argument for a step's identity: ", pad={'ids': -1}", or nothing.
  std::string Text() const;
  Status Check(const std::optional<Schema>& schema) const;
  Padding OnlyFor(const Names& columns) const;

  Status Apply(Chunk* rows) const;
  // Makes an array of `type` of each row's uneven lists. On failure, `*column` holds the rows
  // before the one that failed.
  Status PadLists(std::string_view name, const ValueType& type, Column* column) const;

  std::optional<Column> ValueFor(std::string_view column) const;

 private:
  Table<Column> values_;
  std::optional<Names> only_;
};

}  // namespace rowtree
