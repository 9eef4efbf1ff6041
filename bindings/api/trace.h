// Giving Python the origins of a batch.
#pragma once

#include "bindings/runtime/casters.h"
#include "rowtree/data/chunk.h"

namespace rowtree::python {

// Returns a list of `Record`s for each row of the batch that is row 0 of `origins`, or else None.
py::object TraceOf(const std::optional<Origins>& origins);

}  // namespace rowtree::python
