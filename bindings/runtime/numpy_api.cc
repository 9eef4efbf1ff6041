#define ROWTREE_IMPORTS_NUMPY
#include "bindings/runtime/numpy_api.h"

namespace rowtree::python {
namespace {

// Of the dtypes before the times, which have one number for all units.
constexpr std::array kTypeNumbers = {NPY_BOOL,   NPY_INT8,    NPY_INT16,   NPY_INT32,
                                     NPY_INT64,  NPY_UINT8,   NPY_UINT16,  NPY_UINT32,
                                     NPY_UINT64, NPY_FLOAT16, NPY_FLOAT32, NPY_FLOAT64};

std::array<PyArray_Descr*, kNumDTypes> descrs;

}  // namespace

void ImportNumpy() {
  if (_import_array() < 0) throw py::error_already_set();
  for (size_t i = 0; i < descrs.size(); ++i) {
    const auto dtype = static_cast<DType>(i);
    const py::str name(IsVariable(dtype) ? "object" : ToText(dtype));
    if (PyArray_DescrConverter(name.ptr(), &descrs[i]) == 0) throw py::error_already_set();
  }
}

PyArray_Descr* DescrOf(DType dtype) { return descrs[static_cast<size_t>(dtype)]; }

std::optional<DType> NumberTypeOf(PyArrayObject* array) {
  int number = PyArray_TYPE(array);
  if (number == NPY_LONGLONG) number = NPY_INT64;
  if (number == NPY_ULONGLONG) number = NPY_UINT64;
  if (const auto* found = std::ranges::find(kTypeNumbers, number); found != kTypeNumbers.end()) {
    return static_cast<DType>(found - kTypeNumbers.begin());
  }
  if (!PyTypeNum_ISDATETIME(number)) return std::nullopt;
  const auto unit_of = [](PyArray_Descr* descr) {
    const auto* unit =
        reinterpret_cast<PyArray_DatetimeDTypeMetaData*>(PyDataType_C_METADATA(descr));
    return std::pair(unit->meta.base, unit->meta.num);
  };
  for (size_t i = kTypeNumbers.size(); i < descrs.size(); ++i) {
    if (descrs[i]->type_num == number && unit_of(descrs[i]) == unit_of(PyArray_DESCR(array))) {
      return static_cast<DType>(i);
    }
  }
  return std::nullopt;
}

}  // namespace rowtree::python
