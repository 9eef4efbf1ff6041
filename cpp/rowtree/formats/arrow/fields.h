// The columns that an Arrow schema holds. docs/arrow-types.md lists the types.
#pragma once

#include "rowtree/formats/arrow/layout.h"

namespace rowtree::arrow {

// A column, which is a top-level field or a part of one.
struct Field {
  std::string name;
  std::string top_name;  // The top-level field that holds this one.
  size_t top_index = 0;
  Layout layout;  // That of the top-level field, without the parts that are not read.
  ValueType type{DType::kStr, {}};
  // The names of the scalars in it, such as "objects.box". Saved states know a source by these.
  NameList leaves;
};

// Returns the fields of `table` that `names` lists, in that order, or all if it is unset. A struct
// gives a column for each of its fields, named "struct.field". A list of structs or a map is one
// column of objects, though `names` may pick a field within it. Whatever `whole` names is one
// column of objects too.
Result<std::vector<Field>> SelectFields(const CSchema& table, const std::optional<NameList>& names,
                                        const Names& whole = {});

}  // namespace rowtree::arrow
