#include "bindings/convert/value.h"

#include <cmath>

#include "bindings/runtime/casters.h"
#include "bindings/runtime/numpy_api.h"
#include "rowtree/data/gather.h"

namespace rowtree::python {
namespace {

constexpr int64_t kMostExact = int64_t{1} << 53;  // Of the integers that float64 holds.

bool IsText(PyObject* object) { return PyUnicode_Check(object) || PyBytes_Check(object); }
bool IsListOrTuple(PyObject* object) { return PyList_Check(object) || PyTuple_Check(object); }

// Returns whether the list holds only numbers, in lists or arrays. NumPy would turn numbers among
// text into text, drop trailing NULs, and ignore masks.
bool HoldsOnlyNumbers(PyObject* list, size_t depth = 0) {
  const auto is_numbers = [&](PyObject* item) {
    if (PyLong_CheckExact(item) || PyFloat_CheckExact(item)) return true;
    if (IsListOrTuple(item)) return depth < kMaxRank && HoldsOnlyNumbers(item, depth + 1);
    if (PyArray_Check(item)) return NumberTypeOf(AsArray(item)) && !IsMaskedArray(item);
    return item != Py_None && !IsText(item) && !PyByteArray_Check(item) && !IsMapping(item) &&
           !IsRagged(item);
  };
  return std::ranges::all_of(std::span(PySequence_Fast_ITEMS(list), Py_SIZE(list)), is_numbers);
}

// Returns whether NumPy may have rounded an integer to make this array of a list.
bool MayBeRounded(PyArrayObject* array) {
  if (PyArray_TYPE(array) != NPY_FLOAT64) return false;
  const std::span numbers(static_cast<const double*>(PyArray_DATA(array)), PyArray_SIZE(array));
  return std::ranges::any_of(
      numbers, [](double number) { return std::abs(number) >= kMostExact && !std::isinf(number); });
}

// Appends the elements of lists within lists, and works out their shape. Returns false if the lists
// are uneven.
bool Flatten(py::object value, size_t depth, Shape* shape, std::vector<py::object>* elements) {
  if (PyArray_Check(value.ptr())) {
    if (IsTime(NumberTypeOf(AsArray(value)).value_or(DType::kStr))) return false;
    value = value.attr("tolist")();
  }
  if (!IsListOrTuple(value.ptr())) {
    elements->push_back(std::move(value));
    return depth == shape->size();
  }
  const int64_t length = Py_SIZE(value.ptr());
  if (depth == shape->size() && depth < kMaxRank && elements->empty()) shape->push_back(length);
  if (depth == shape->size() || (*shape)[depth] != length) return false;
  return std::ranges::all_of(value, [&](const py::handle& item) {
    return Flatten(py::reinterpret_borrow<py::object>(item), depth + 1, shape, elements);
  });
}

bool IsNan(const py::handle& item) {
  return PyFloat_Check(item.ptr()) && std::isnan(PyFloat_AS_DOUBLE(item.ptr()));
}

// NaN among text is a null too, since pandas writes a missing text so.
std::optional<ColumnBuilder> BuildTexts(std::span<const py::object> elements, DType dtype,
                                        size_t rank) {
  ColumnBuilder builder(dtype, rank);
  for (const py::object& item : elements) {
    if (dtype == DType::kStr ? PyUnicode_Check(item.ptr()) : PyBytes_Check(item.ptr())) {
      builder.AddText(TextOf(item));
    } else if (item.is_none() || IsNan(item)) {
      builder.AddNull();
    } else {
      return std::nullopt;
    }
  }
  return builder;
}

// Returns an array that holds each of the numbers exactly, or else None.
py::object ExactArray(const py::list& numbers) {
  const auto is_integer = [](const py::handle& item) { return PyIndex_Check(item.ptr()) != 0; };
  py::object array = MakeArray(numbers);
  if (!NumberTypeOf(AsArray(array))) return py::none();
  if (!MayBeRounded(AsArray(array))) return array;
  if (std::ranges::all_of(numbers, is_integer)) {
    const auto is_negative = [](const py::handle& item) { return item < py::int_(0); };
    if (std::ranges::any_of(numbers, is_negative)) return py::none();
    return py::module_::import("numpy").attr("array")(numbers, "uint64");
  }
  for (const py::handle item : numbers) {
    const py::object whole = is_integer(item) ? Own(PyNumber_Index(item.ptr())) : py::object();
    if (whole && !py::float_(whole).equal(whole)) return py::none();
  }
  return array;
}

// Takes the next number of `numbers` for each element that is not null, or for each if `skip`.
template <typename IsNull>
ColumnBuilder BuildWithNulls(const Column& numbers, ShapeView shape, IsNull is_null, bool skip) {
  ColumnBuilder builder(numbers.dtype(), shape.size());
  for (int64_t i = 0, next = 0; i < NumElements(shape); ++i) {
    if (is_null(i)) {
      builder.AddNull();
      next += skip ? 1 : 0;
    } else {
      builder.AddElements(numbers, next++, 1);
    }
  }
  return builder;
}

// Reads each item by itself. If they are not all arrays of one type, they become objects.
Result<Column> RowsOfItems(const py::handle& values) {
  const Names name = Unwrap(Names::Make({"items"}));
  Rows rows;
  bool all_arrays = true;
  for (const py::handle item : values) {
    RT_ASSIGN(Column row, RowOf(item));
    all_arrays &= row.rank() > 0 || row.IsNull(0);
    rows.Append(Chunk{{name, {std::move(row)}}, ConsecutiveIds({rows.size(), 0}, 1)});
  }
  if (all_arrays) {
    RT_ASSIGN(Chunk whole, Concatenate(rows));
    return std::move(whole.columns[0]);
  }
  ColumnBuilder objects(DType::kObject, 0);
  Value value;
  for (const py::handle item : values) {
    RT_TRY(value.ReadWhole(item));
    value.AppendTo(&objects);
  }
  return std::move(objects).Finish();
}

Result<Column> FillOf(const py::handle& value, const std::optional<ValueType>& type) {
  if (type && IsTime(type->dtype)) {
    return RowOf(py::module_::import("numpy").attr("array")(value, ToText(type->dtype)));
  }
  return RowOf(value);
}

}  // namespace

template <typename T>
Status Value::SetNumber(DType dtype, T number) {
  dtype_ = dtype;
  Store(reinterpret_cast<char*>(&scalar_), number);
  bytes_ = {reinterpret_cast<char*>(&scalar_), sizeof number};
  return {};
}

Status Value::Keep(ColumnBuilder elements) {
  dtype_ = elements.dtype();
  elements.EndRows(shape_);
  built_ = std::move(elements).Finish();
  return {};
}

Status Value::Read(const py::handle& object) {
  PyObject* const raw = object.ptr();
  shape_.clear();
  built_.reset();
  if (PyArray_CheckExact(raw) && PyArray_ISCARRAY_RO(AsArray(raw))) {
    return ReadArray(py::reinterpret_borrow<py::object>(object));
  }
  if (Py_IS_TYPE(raw, &PyLongArrType_Type))
    return SetNumber(DType::kInt64, PyArrayScalar_VAL(raw, Long));
  if (Py_IS_TYPE(raw, &PyFloatArrType_Type))
    return SetNumber(DType::kFloat32, PyArrayScalar_VAL(raw, Float));
  if (PyFloat_Check(raw)) return SetNumber(DType::kFloat64, PyFloat_AS_DOUBLE(raw));
  if (PyLong_CheckExact(raw)) {
    int overflow = 0;
    const int64_t number = PyLong_AsLongLongAndOverflow(raw, &overflow);
    if (overflow == 0) return SetNumber(DType::kInt64, number);
  }
  if (IsText(raw) || PyByteArray_Check(raw)) {
    owner_ =
        IsText(raw) ? py::reinterpret_borrow<py::object>(object) : Own(PyBytes_FromObject(raw));
    dtype_ = PyUnicode_Check(raw) ? DType::kStr : DType::kBytes;
    bytes_ = TextOf(owner_);
    return {};
  }
  if (IsListOrTuple(raw)) return ReadList(object);
  if (object.is_none() || IsMapping(object) || IsRagged(object)) return ReadWhole(object);
  return IsMaskedArray(object) ? ReadMasked(object) : ReadArray(MakeArray(object));
}

Status Value::ReadWhole(const py::handle& object) {
  dtype_ = DType::kObject;
  shape_.clear();
  built_.reset();
  writer_.Clear();
  RT_TRY(EncodeObject(object, &writer_));
  bytes_ = writer_.encoded();
  return {};
}

Status Value::ReadList(const py::handle& list) {
  if (HoldsOnlyNumbers(list.ptr())) {
    try {
      py::object array = MakeArray(list);
      if (NumberTypeOf(AsArray(array)) && !MayBeRounded(AsArray(array))) {
        return ReadArray(std::move(array));
      }
    } catch (const py::error_already_set& error) {
      if (!error.matches(PyExc_ValueError)) throw;
      return ReadWhole(list);  // Its lists are uneven.
    }
  }
  std::vector<py::object> elements;
  const bool even = Flatten(py::reinterpret_borrow<py::object>(list), 0, &shape_, &elements);
  return even && ReadElements(elements) ? Status() : ReadWhole(list);
}

Status Value::ReadArray(py::object array) {
  PyArrayObject* const raw = AsArray(array);
  shape_.assign(PyArray_DIMS(raw), PyArray_DIMS(raw) + PyArray_NDIM(raw));
  if (shape_.size() > kMaxRank) return CheckShape(shape_, 0);
  if (const std::optional<DType> dtype = NumberTypeOf(raw)) {
    dtype_ = *dtype;
    bytes_ = {PyArray_BYTES(raw), static_cast<size_t>(NumElements(shape_) * ItemSize(dtype_))};
    owner_ = std::move(array);
    return {};
  }

  const char kind = PyArray_DESCR(raw)->kind;
  if (std::string_view("OSUT").find(kind) == std::string_view::npos) {
    const auto dtype = py::str(array.attr("dtype")).cast<std::string>();
    if (kind != 'M' && kind != 'm') return Unusable(Cat("an array of ", dtype));
    return Status::Unsupported(dtype, " is not in a unit that rowtree has: use astype to make it ",
                               "'s', 'ms', 'us' or 'ns'");
  }
  if (NumElements(shape_) == 0) {
    return Keep(ColumnBuilder(kind == 'S' ? DType::kBytes : DType::kStr, shape_.size()));
  }
  std::vector<py::object> elements;
  for (const py::handle item : array.attr("ravel")().attr("tolist")()) {
    elements.push_back(py::reinterpret_borrow<py::object>(item));
  }
  if (ReadElements(elements)) return {};
  ColumnBuilder objects(DType::kObject, shape_.size());
  for (const py::object& element : elements) {
    writer_.Clear();
    RT_TRY(EncodeObject(element, &writer_));
    objects.AddObject(writer_.encoded());
  }
  return Keep(std::move(objects));
}

Status Value::ReadMasked(const py::handle& array) {
  const py::object mask = MakeArray(py::module_::import("numpy.ma").attr("getmaskarray")(array));
  const py::object data = MakeArray(array.attr("data"));
  if (!py::bool_(mask.attr("any")())) return ReadArray(data);
  if (PyArray_NDIM(AsArray(mask)) == 0) return ReadWhole(py::none());
  if (!NumberTypeOf(AsArray(data))) return Read(array.attr("tolist")());
  RT_TRY(ReadArray(data));
  const char* const masked = PyArray_BYTES(AsArray(mask));
  const auto is_null = [&](int64_t i) { return masked[i] != 0; };
  return Keep(BuildWithNulls(ToColumn(/*share=*/true), shape_, is_null, /*skip=*/true));
}

bool Value::ReadElements(std::span<const py::object> elements) {
  const auto is_null = [&](int64_t i) { return elements[i].is_none(); };
  const py::list numbers;
  for (const py::object& item : elements) {
    PyObject* const raw = item.ptr();
    if (IsText(raw)) {
      const DType dtype = PyUnicode_Check(raw) ? DType::kStr : DType::kBytes;
      std::optional<ColumnBuilder> texts = BuildTexts(elements, dtype, shape_.size());
      return texts && Keep(std::move(*texts)).ok();
    }
    if (item.is_none()) continue;
    if (!PyLong_Check(raw) && !PyFloat_Check(raw) && !PyArray_IsScalar(raw, Generic)) return false;
    PyList_Append(numbers.ptr(), raw);
  }
  // Nulls alone show no dtype, as None by itself does not.
  Column found = TextScalar(DType::kObject, "");
  if (!numbers.empty()) {
    const py::object array = ExactArray(numbers);
    if (array.is_none()) return false;
    found = Unwrap(RowOf(array));
  }
  return Keep(BuildWithNulls(found, shape_, is_null, /*skip=*/false)).ok();
}

void Value::AppendTo(ColumnBuilder* column) const {
  if (built_) return column->AddRows(*built_, 0);
  if (!IsVariable(dtype_)) {
    CopyBytes(bytes_, column->AddNumbers(NumElements(shape_)));
  } else if (dtype_ == DType::kObject) {
    column->AddObject(bytes_);
  } else {
    column->AddText(bytes_);
  }
  column->EndRows(shape_);
}

Column Value::ToColumn(bool share) const {
  if (built_) return *built_;
  if (share && !shape_.empty()) {
    const std::shared_ptr<char> data(Share(owner_), PyArray_BYTES(AsArray(owner_)));
    return {dtype_, 1, shape_, {data, std::ssize(bytes_)}};
  }
  ColumnBuilder builder(dtype_, shape_.size());
  AppendTo(&builder);
  return std::move(builder).Finish();
}

Result<Column> RowOf(const py::handle& value) {
  Value read;
  RT_TRY(read.Read(value));
  return read.ToColumn(/*share=*/false);
}

Result<Column> RowsOf(const py::handle& values, bool share) {
  Value all;
  RT_TRY(all.Read(values));
  const Shape& shape = all.shape();
  if (all.dtype() == DType::kObject && (IsListOrTuple(values.ptr()) || shape.size() == 1)) {
    return RowsOfItems(values);
  }
  if (shape.empty()) return Status::Invalid("it is a single value: give one for each row");
  return all.ToColumn(share).Reshaped(shape[0], {shape.begin() + 1, shape.end()});
}

Result<Fills> FillsOf(const py::handle& fill_null, const std::optional<Schema>& schema) {
  Fills fills;
  if (IsMapping(fill_null)) {
    Table<Column> values;
    RT_ASSIGN(values.names, Names::Make(py::list(py::iter(fill_null)).cast<NameList>()));
    for (const std::string& name : values.names.list()) {
      const size_t index = schema ? schema->names.IndexOf(name) : Names::kAbsent;
      Result<Column> fill = Catching([&] {
        return FillOf(fill_null[py::str(name)],
                      index == Names::kAbsent ? std::nullopt : schema->columns[index]);
      });
      RT_TRY(fill.status().At(ArgumentName("fill_null"), " of column ", ColumnName{name}));
      values.columns.push_back(std::move(*fill));
    }
    fills = Fills(std::move(values));
  } else if (!fill_null.is_none()) {
    Result<Column> fill = Catching([&] { return RowOf(fill_null); });
    RT_TRY(fill.status().At(ArgumentName("fill_null")));
    fills = Fills(std::move(*fill));
  }
  return schema ? fills.Fit(*schema) : fills;
}

}  // namespace rowtree::python
