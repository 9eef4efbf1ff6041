// These functions turn chunks, skipped rows and schemas into Python values that pickle. All need
// the GIL.
#pragma once

#include "bindings/runtime/casters.h"
#include "rowtree/data/schema.h"

namespace rowtree::python {

// A NumPy array of bytes that shares the memory, and which Ray sends without pickling it.
py::object PackBytes(Array<char> bytes);

template <typename T>
Array<T> UnpackArray(const py::handle& packed) {
  const py::buffer_info info = packed.cast<py::buffer>().request();
  Array<T> values(info.size / int64_t{sizeof(T)});
  std::copy_n(static_cast<const char*>(info.ptr), values.AsBytes().size(), values.AsBytes().data());
  return values;
}

// A list of (name, dtype, shape, declared). A length that varies is -1, and an unknown dtype is
// None.
py::object PackSchema(const std::optional<Schema>& schema);
std::optional<Schema> UnpackSchema(const py::handle& packed);

py::list PackSkipped(const std::vector<SkippedRow>& skipped_rows);
py::list PackRows(const Rows& rows);

// Gives all rows that one step skipped the same limit, whichever process met them.
class Unpacker {
 public:
  std::vector<SkippedRow> UnpackSkipped(const py::handle& packed);
  // Into new memory.
  Rows UnpackRows(const py::handle& packed);

 private:
  std::map<std::pair<int64_t, int64_t>, OnError> limits_;
};

}  // namespace rowtree::python
