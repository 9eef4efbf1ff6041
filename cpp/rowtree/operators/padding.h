// Giving the rows of a batch one shape.
#pragma once

#include "rowtree/core/chunk.h"
#include "rowtree/core/schema.h"

namespace rowtree {

// Pads each dimension to the longest of the rows, with zeros or empty texts by default.
class Padding {
 public:
  Padding() = default;
  // `values` has one scalar for each column that is padded with something else.
  explicit Padding(Table<Column> values) : values_(std::move(values)) {}

  // ", pad={'ids': -1}", or nothing.
  std::string Describe() const;
  Status Check(const std::optional<Schema>& schema) const;
  Padding OnlyFor(const Names& columns) const;

  Status Apply(Chunk* rows) const;

 private:
  std::optional<Column> ValueFor(std::string_view column) const;

  Table<Column> values_;
};

}  // namespace rowtree
