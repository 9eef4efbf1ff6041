// The type of values that nest, as Arrow and Parquet store them.
#pragma once

#include "rowtree/data/schema.h"

namespace rowtree {

// Any value may be null, whatever its type. A part of the type that no value has shown is only a
// hint, and gives way to the first value that contradicts it.
struct ObjectType {
  enum class Kind : uint8_t {
    kNull,
    kScalar,
    kList,    // Its child is the items.
    kStruct,  // Its children are the fields.
    kMap,     // Its children are named "key" and "value".
  };
  // The length of lists of which none has been seen.
  static constexpr int64_t kOpen = -2;

  Kind kind = Kind::kNull;
  DType dtype = DType::kObject;  // Of a scalar.
  int64_t length = kVaries;      // Of a list.
  bool stated = false;           // The length comes from a schema, and not from the rows.
  std::vector<ObjectType> children;
  std::string name;  // Of a struct's field.
  std::string zone;  // Of a timestamp.

  // The rest is what the values have shown.
  int64_t first_row = -1;    // The first with a value here, if any has one.
  bool has_nulls = false;    // NaT is not counted, though Arrow stores it as a null.
  bool has_objects = false;  // Of a whole column: some row is neither an array nor null.
  bool has_negatives = false;
  uint64_t magnitudes = 0;  // The bitwise or of the integers, each inverted if it is negative.

  bool shown() const { return first_row >= 0; }
  // Returns whether Arrow stores it as lists of a fixed size. Parquet's writers mishandle those of
  // nothing.
  bool is_fixed() const {
    return length > 0 && std::in_range<int32_t>(length) && (stated || !has_nulls);
  }
};

// Returns whether both are one type in Arrow.
bool operator==(const ObjectType& a, const ObjectType& b);

// Formats a type as in "list of {box: list of float32, label: str}".
std::string ToText(const ObjectType& type);

// Returns the type of a column's whole value in each row, with a list for each dimension.
ObjectType WholeTypeOf(const std::optional<ValueType>& type);

}  // namespace rowtree
