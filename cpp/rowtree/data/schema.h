// What is known of a dataset's columns before it runs.
#pragma once

#include <memory>
#include <optional>

#include "rowtree/data/dtype.h"
#include "rowtree/data/names.h"
#include "rowtree/data/shape.h"

namespace rowtree {

struct ObjectType;

// The dtype and shape of a column's value in each row.
struct ValueType {
  DType dtype;
  Shape shape;  // May hold kVaries.
  // For objects, the type that their source declares for them, if it does. It is only a hint.
  std::shared_ptr<const ObjectType> declared = nullptr;

  bool operator==(const ValueType& other) const {
    return dtype == other.dtype && shape == other.shape;
  }
};

// Formats a type as in "int64[2, None]".
inline std::string ToText(const ValueType& type) { return Cat(type.dtype, ShapeText(type.shape)); }

// A column's type is nullopt if it is unknown, as when a user's function makes the column.
using Schema = Table<std::optional<ValueType>>;

inline Schema UntypedSchema(const Names& names) {
  return {names, std::vector<std::optional<ValueType>>(names.size())};
}

}  // namespace rowtree
