#include "bindings/convert/to_python.h"

#include "bindings/convert/objects.h"
#include "bindings/runtime/numpy_api.h"
#include "rowtree/base/utf8.h"
#include "rowtree/data/nulls.h"
#include "rowtree/data/row_names.h"

namespace rowtree::python {
namespace {

// With no `data`, the array owns new memory.
py::object NewArray(DType dtype, ShapeView shape, char* data) {
  PyArray_Descr* const descr = DescrOf(dtype);
  Py_INCREF(descr);
  static_assert(sizeof(npy_intp) == sizeof(int64_t));
  return Own(PyArray_NewFromDescr(&PyArray_Type, descr, static_cast<int>(shape.size()),
                                  reinterpret_cast<const npy_intp*>(shape.data()), nullptr, data,
                                  data == nullptr ? 0 : NPY_ARRAY_CARRAY, nullptr));
}

template <typename Make>
py::object ObjectArray(ShapeView shape, Make make) {
  py::object array = NewArray(DType::kBytes, shape, nullptr);
  auto** const items = static_cast<PyObject**>(PyArray_DATA(AsArray(array)));
  for (int64_t i = 0, count = NumElements(shape); i < count; ++i)
    items[i] = make(i).release().ptr();
  return array;
}

// Returns whether nothing else refers to the array, and it is still as NewArray made it.
bool IsUntouched(const py::object& array, DType dtype, ShapeView shape) {
  const auto* fields = reinterpret_cast<const PyArrayObject_fields*>(array.ptr());
  return array.ref_count() == 1 && fields->weakreflist == nullptr &&
         fields->descr == DescrOf(dtype) &&
         (fields->flags & NPY_ARRAY_CARRAY) == NPY_ARRAY_CARRAY &&
         std::ranges::equal(std::span(fields->dimensions, fields->nd), shape);
}

void SetItem(const py::object& dict, const py::object& key, const py::object& value) {
  if (PyDict_SetItem(dict.ptr(), key.ptr(), value.ptr()) != 0) throw py::error_already_set();
}

// Python's own decoder starts again at each wider character, and then shrinks its result. This
// measures the text first, which is several times faster for long text that is mostly ASCII.
py::object LongStr(std::string_view text) {
  const Utf8Size size = MeasureUtf8(text);
  py::object made = Own(PyUnicode_New(size.characters, size.bound));
  const auto fill = [&](auto* data) { DecodeUtf8(text, std::span(data, size.characters)); };
  if (size.bound <= 0xff) {
    fill(PyUnicode_1BYTE_DATA(made.ptr()));
  } else if (size.bound == 0xffff) {
    fill(PyUnicode_2BYTE_DATA(made.ptr()));
  } else {
    fill(PyUnicode_4BYTE_DATA(made.ptr()));
  }
  return made;
}

// Returns whether the rows make one array.
bool Stacks(const Column& column) {
  return column.FindDifferentShape() == column.size() &&
         std::ranges::count(column.null_arrays(), 1) == 0;
}

}  // namespace

Status CheckStackable(const Chunk& chunk) {
  for (size_t i = 0; i < chunk.columns.size(); ++i) {
    const Column& column = chunk.columns[i];
    const int64_t row = FindNull(column, Holder::kNumpyArray);
    if (row == column.size() || !Stacks(column)) continue;
    return NullError(column, row, chunk.names[i], Cat("an array of ", column.dtype()))
        .At(NameRow(chunk, row));
  }
  return {};
}

std::vector<py::object> InternedKeys(const Names& names) {
  std::vector<py::object> keys;
  for (const std::string& name : names.list()) {
    PyObject* key = py::str(name).release().ptr();
    PyUnicode_InternInPlace(&key);
    keys.push_back(Own(key));
  }
  return keys;
}

py::object ColumnExporter::Value(int64_t row) {
  const int64_t first = column_.start(row);
  if (column_.rank() == 0) return Element(first, IsAsciiStr(first, 1));
  return column_.IsNull(row) ? py::none() : Array(row, 1, column_.shape(row));
}

py::object ColumnExporter::RecycledValue(int64_t row) {
  if (column_.rank() == 0 || IsVariable(column_.dtype()) || column_.nullable()) return Value(row);
  if (recycled_ && IsUntouched(recycled_, column_.dtype(), column_.shape(row)) &&
      PyArray_BASE(AsArray(recycled_)) == owner_.ptr()) {
    reinterpret_cast<PyArrayObject_fields*>(recycled_.ptr())->data =
        column_.address(column_.start(row));
  } else {
    recycled_ = Value(row);
  }
  return recycled_;
}

py::object ColumnExporter::Stacked() {
  const int64_t rows = column_.size();
  if (Stacks(column_)) return Array(0, rows, Prepend(rows, column_.shape(0)));
  return ObjectArray({&rows, 1}, [&](int64_t row) { return Value(row); });
}

py::object ColumnExporter::Array(int64_t row, int64_t rows, ShapeView shape) {
  const int64_t first_element = column_.start(row);
  if (IsVariable(column_.dtype()) ||
      (column_.nullable() && FindNull(column_.Slice(row, rows), Holder::kNumpyArray) < rows)) {
    const bool ascii = IsAsciiStr(first_element, NumElements(shape));
    return ObjectArray(shape, [&](int64_t i) { return Element(first_element + i, ascii); });
  }
  using Memory = rowtree::Array<char>;
  if (!owner_) {
    owner_ = py::capsule(new Memory(column_.memory()),
                         [](void* held) { delete static_cast<Memory*>(held); });
  }
  py::object array = NewArray(column_.dtype(), shape, column_.address(first_element));
  if (PyArray_SetBaseObject(AsArray(array), owner_.inc_ref().ptr()) != 0)
    throw py::error_already_set();
  return array;
}

bool ColumnExporter::IsAsciiStr(int64_t first_element, int64_t count) const {
  return column_.dtype() == DType::kStr &&
         IsAscii({column_.address(first_element), column_.address(first_element + count)});
}

py::object ColumnExporter::Element(int64_t element, bool ascii) const {
  const DType dtype = column_.dtype();
  if (column_.IsNullElement(element) && !IsFloat(dtype)) return py::none();
  if (!IsVariable(dtype)) {
    return Own(PyArray_Scalar(column_.address(element), DescrOf(dtype), nullptr));
  }
  const std::string_view text = column_.element(element);
  if (dtype == DType::kObject) return DecodeObject(object::View(text), column_.memory());
  // Python's decoder is slow on unaligned text, so ASCII is copied directly. Strings of up to one
  // character still go through it, because Python caches those.
  if (ascii && text.size() > 1) {
    py::object made = Own(PyUnicode_New(std::ssize(text), 127));
    std::memcpy(PyUnicode_1BYTE_DATA(made.ptr()), text.data(), text.size());
    return made;
  }
  constexpr size_t kLongText = 64;
  if (dtype == DType::kStr && text.size() >= kLongText) return LongStr(text);
  const auto make = dtype == DType::kStr ? PyUnicode_FromStringAndSize : PyBytes_FromStringAndSize;
  return Own(make(text.data(), std::ssize(text)));
}

void RowExporter::Reset(const Table<Column>& table) {
  if (table.names != names_) {
    keys_ = InternedKeys(table.names);
    names_ = table.names;
  }
  columns_.clear();
  for (const Column& column : table.columns) columns_.emplace_back(column);
}

py::object RowExporter::Dict(int64_t row) {
  py::object dict = Own(PyDict_New());
  for (size_t i = 0; i < keys_.size(); ++i) SetItem(dict, keys_[i], columns_[i].Value(row));
  return dict;
}

py::object RowExporter::StackedDict() {
  py::object dict = Own(PyDict_New());
  for (size_t i = 0; i < keys_.size(); ++i) SetItem(dict, keys_[i], columns_[i].Stacked());
  return dict;
}

py::object RowExporter::Tuple(int64_t row) {
  py::object tuple = Own(PyTuple_New(std::ssize(columns_)));
  for (size_t i = 0; i < columns_.size(); ++i) {
    PyTuple_SET_ITEM(tuple.ptr(), i, columns_[i].Value(row).release().ptr());
  }
  return tuple;
}

py::object RowExporter::Pairs(int64_t row) {
  py::list pairs;
  for (size_t i = 0; i < keys_.size(); ++i)
    pairs.append(py::make_tuple(keys_[i], columns_[i].Value(row)));
  return pairs;
}

}  // namespace rowtree::python
