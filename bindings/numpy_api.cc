#define ROWTREE_IMPORTS_NUMPY
#include "numpy_api.h"

namespace rowtree::python {
namespace {

constexpr std::array<int, kNumDTypes> kTypeNumbers = {
    NPY_BOOL,   NPY_INT8,   NPY_INT16,   NPY_INT32,   NPY_INT64,   NPY_UINT8,  NPY_UINT16,
    NPY_UINT32, NPY_UINT64, NPY_FLOAT16, NPY_FLOAT32, NPY_FLOAT64, NPY_OBJECT, NPY_OBJECT};

std::array<PyArray_Descr*, kNumDTypes> descrs;

}  // namespace

void ImportNumpy() {
  if (_import_array() < 0) throw py::error_already_set();
  for (size_t i = 0; i < descrs.size(); ++i) descrs[i] = PyArray_DescrFromType(kTypeNumbers[i]);
}

PyArray_Descr* DescrOf(DType dtype) { return descrs[static_cast<size_t>(dtype)]; }

std::optional<DType> NumberTypeOf(PyArrayObject* array) {
  int number = PyArray_TYPE(array);
  if (number == NPY_LONGLONG) number = NPY_INT64;
  if (number == NPY_ULONGLONG) number = NPY_UINT64;
  const auto dtype =
      static_cast<DType>(std::ranges::find(kTypeNumbers, number) - kTypeNumbers.begin());
  return IsText(dtype) ? std::nullopt : std::optional(dtype);
}

}  // namespace rowtree::python
