// Working out the one type that holds all the values of a column.
#pragma once

#include "rowtree/data/column.h"
#include "rowtree/formats/arrow/object_type.h"

namespace rowtree::arrow {

// Widens `*type` until it holds every row of the column `name` exactly. It fails at a row that no
// one type holds with those before it. Errors number the rows from `first_row`.
Status Widen(const Column& column, std::string_view name, int64_t first_row, ObjectType* type);

// As `Widen`, for a type that can no longer change. A row that needs a wider one is an error, which
// ends with `why`.
Status CheckFit(const Column& column, std::string_view name, int64_t first_row,
                std::string_view why, ObjectType* type);

// Returns the type that holds the values of both, or `earlier` if none does.
ObjectType Widest(const ObjectType& earlier, const ObjectType& later);

// Lets every length vary that is not stated.
void LoosenLengths(ObjectType* type);

// Fails if the type has a struct without fields, which Parquet cannot store.
Status CheckNoEmptyStruct(const ObjectType& type, std::string_view name);

}  // namespace rowtree::arrow
