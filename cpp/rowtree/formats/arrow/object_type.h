// The type of values that nest, as Arrow and Parquet store them.
#pragma once

#include "rowtree/data/schema.h"

namespace rowtree {

// Any value may be null, whatever its type.
struct ObjectType {
  enum class Kind : uint8_t {
    kNull,  // No value has shown the type.
    kScalar,
    kList,    // Its child is the items.
    kStruct,  // Its children are the fields.
    kMap,     // Its children are the keys and the values.
  };

  Kind kind = Kind::kNull;
  DType dtype = DType::kObject;  // Of a scalar.
  int64_t length = kVaries;      // Of a list.
  std::vector<ObjectType> children;
  std::string name;  // Of a struct's field.

  std::string zone;         // Of a timestamp.
  bool null_times = false;  // Arrow has no NaT. If this is false, its nulls stand for NaT.
};

}  // namespace rowtree
