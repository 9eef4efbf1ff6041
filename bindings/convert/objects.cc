#include "bindings/convert/objects.h"

#include <atomic>

#include "bindings/convert/to_python.h"
#include "bindings/convert/value.h"
#include "bindings/runtime/numpy_api.h"
#include "rowtree/data/cast.h"
#include "rowtree/data/nulls.h"
#include "rowtree/data/ragged.h"

namespace rowtree::python {
namespace {

py::handle RaggedClass() {
  static std::atomic<PyObject*> found = nullptr;  // Threads that race find the same class.
  if (found == nullptr) {
    found = py::object(py::module_::import("rowtree._base.ragged").attr("Ragged")).release().ptr();
  }
  return found.load();
}

Result<RaggedBatch> RaggedBatchOf(const py::handle& ragged) {
  // Reading the values encodes any Ragged among them, which may be this one.
  thread_local bool reading = false;
  if (std::exchange(reading, true)) return Unusable("a Ragged within a Ragged");
  const std::unique_ptr<bool, void (*)(bool*)> done(&reading, [](bool* flag) { *flag = false; });

  Value values;
  RT_TRY(values.Read(ragged.attr("values")));
  RT_ASSIGN(const Column given, RowOf(ragged.attr("offsets")));
  if (!IsInteger(given.dtype()) || given.rank() != 1 ||
      FindNull(given, Holder::kPlainValues) == 0) {
    return Status::Invalid("the offsets of a Ragged must be a list of integers");
  }
  RT_ASSIGN(const Column offsets, CastExactly(given, DType::kInt64));
  RaggedBatch batch{values.ToColumn(/*share=*/true),
                    Array<int64_t>::CopyOf(offsets.numbers<const int64_t>(0))};
  RT_TRY(batch.Check());
  return batch;
}

class ObjectEncoder {
 public:
  explicit ObjectEncoder(object::Writer* writer) : writer_(writer) {}

  Status Add(const py::handle& value, int depth) const {
    PyObject* const raw = value.ptr();
    if (value.is_none()) {
      writer_->AddNull();
    } else if (PyUnicode_Check(raw) || PyBytes_Check(raw)) {
      writer_->AddText(PyBytes_Check(raw) ? Kind::kBytes : Kind::kStr, TextOf(value));
    } else if (PyBool_Check(raw)) {
      writer_->AddBool(raw == Py_True);
    } else if (PyLong_Check(raw)) {
      AddInteger(value);
    } else if (PyFloat_Check(raw)) {
      writer_->AddFloat(PyFloat_AS_DOUBLE(raw));
    } else if (PyByteArray_Check(raw)) {
      writer_->AddText(Kind::kBytes, TextOf(Own(PyBytes_FromObject(raw))));
    } else if (depth == object::kMaxDepth) {
      return Status::Unsupported("it is nested past the limit of ", object::kMaxDepth,
                                 " levels, or holds itself: flatten it");
    } else if (PyList_Check(raw) || PyTuple_Check(raw)) {
      return AddList(value, depth + 1);
    } else if (IsRagged(value)) {
      return AddRagged(value);
    } else {
      return IsMapping(value) ? AddDict(value, depth + 1) : AddArray(value, depth);
    }
    return {};
  }

 private:
  using Kind = object::Kind;

  void AddInteger(const py::handle& value) const {
    int overflow = 0;
    const int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    if (overflow == 0) return writer_->AddInt(number);
    if (overflow > 0 && value <= py::int_(UINT64_MAX)) {
      return writer_->AddUInt(value.cast<uint64_t>());
    }
    writer_->AddText(Kind::kBigInt, TextOf(Own(PyNumber_ToBase(value.ptr(), 10))));
  }

  Status AddList(const py::handle& list, int depth) const {
    const int64_t begun = writer_->Begin(Kind::kList);
    for (const py::handle item : list) RT_TRY(Add(item, depth));
    writer_->End(begun);
    return {};
  }

  Status AddDict(const py::handle& mapping, int depth) const {
    const int64_t begun = writer_->Begin(Kind::kDict);
    for (const auto& [key, value] : py::dict(py::reinterpret_borrow<py::object>(mapping))) {
      if (!PyUnicode_Check(key.ptr()) && !PyLong_CheckExact(key.ptr())) {
        return Status::Unsupported("a key of a dict must be a str or an int, not ", KindOf(key));
      }
      RT_TRY(Add(key, depth));
      RT_TRY(Add(value, depth));
    }
    writer_->End(begun);
    return {};
  }

  Status AddRagged(const py::handle& value) const {
    RT_ASSIGN(const RaggedBatch batch, RaggedBatchOf(value));
    ArrayBuilder<char> encoded;
    batch.Encode(&encoded);
    writer_->Add(object::View({encoded.data(), static_cast<size_t>(encoded.size())}));
    return {};
  }

  Status AddArray(const py::handle& value, int depth) const {
    if (IsMaskedArray(value)) return Add(value.attr("tolist")(), depth);
    const py::object array = MakeArray(value);
    PyArrayObject* const raw = AsArray(array);
    const Shape shape(PyArray_DIMS(raw), PyArray_DIMS(raw) + PyArray_NDIM(raw));
    if (const std::optional<DType> dtype = NumberTypeOf(raw)) {
      RT_TRY(CheckShape(shape, 0));
      const auto bytes = static_cast<size_t>(NumElements(shape) * ItemSize(*dtype));
      writer_->AddArray(*dtype, shape, {PyArray_BYTES(raw), bytes});
      return {};
    }
    if (std::string_view("OSUT").find(PyArray_DESCR(raw)->kind) == std::string_view::npos) {
      return Unusable(Cat("an array of ", py::str(array.attr("dtype")).cast<std::string>()));
    }
    const py::object items = array.attr("tolist")();
    if (items.is(value)) return Unusable(KindOf(value));
    return Add(items, shape.empty() ? depth + 1 : depth);
  }

  object::Writer* writer_;
};

py::object DecodeList(object::View value) {
  py::object list = Own(PyList_New(value.CountItems()));
  Py_ssize_t index = 0;
  for (const object::View item : value) {
    PyList_SET_ITEM(list.ptr(), index++, DecodeObject(item).release().ptr());
  }
  return list;
}

py::object DecodeDict(object::View value) {
  py::dict dict;
  for (auto item = value.begin(); item != value.end(); ++item) {
    const py::object key = DecodeObject(*item);
    dict[key] = DecodeObject(*++item);
  }
  return dict;
}

py::object DecodeRagged(object::View value, const Array<char>& memory) {
  RaggedBatch batch = RaggedBatch::Decode(value, memory);
  Column offsets(DType::kInt64, 1, {batch.offsets.size()}, batch.offsets.AsBytes());
  return MakeRagged(ColumnExporter(std::move(batch.values)).Value(0),
                    ColumnExporter(std::move(offsets)).Value(0));
}

}  // namespace

Status EncodeObject(const py::handle& value, object::Writer* writer) {
  return ObjectEncoder(writer).Add(value, 0);
}

py::object DecodeObject(object::View value, const Array<char>& memory) {
  using Kind = object::Kind;
  // clang-format off
  switch (value.kind()) {
    case Kind::kNull: return py::none();
    case Kind::kBool: return py::bool_(value.number<int64_t>() != 0);
    case Kind::kInt: return py::int_(value.number<int64_t>());
    case Kind::kUInt: return py::int_(value.number<uint64_t>());
    case Kind::kFloat: return py::float_(value.number<double>());
    case Kind::kBigInt: return py::int_(py::str(value.payload()));
    case Kind::kStr: return py::str(value.payload());
    case Kind::kBytes: return py::bytes(value.payload());
    case Kind::kArray: return ColumnExporter(value.ToArray()).Value(0);
    case Kind::kDict: return DecodeDict(value);
    case Kind::kRagged: return DecodeRagged(value, memory);
    default: return DecodeList(value);
  }
  // clang-format on
}

py::object MakeRagged(py::object values, py::object offsets) {
  return CallFunction(RaggedClass(), std::move(values), std::move(offsets));
}

bool IsRagged(const py::handle& object) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(RaggedClass().ptr())) !=
         0;
}

std::string KindOf(const py::handle& object) {
  if (object.is_none()) return "None";
  return Cat("an object of type ", Quote(Py_TYPE(object.ptr())->tp_name));
}

Status Unusable(std::string_view what) {
  return Status::Unsupported(what, " is not a value: use None, numbers, str, bytes, or arrays, ",
                             "lists and dicts of them");
}

bool IsMapping(const py::handle& object) {
  return PyType_HasFeature(Py_TYPE(object.ptr()), Py_TPFLAGS_MAPPING) != 0;
}

bool IsMaskedArray(const py::handle& object) {
  return PyArray_Check(object.ptr()) && !PyArray_CheckExact(object.ptr()) &&
         py::isinstance(object, py::module_::import("numpy.ma").attr("MaskedArray"));
}

std::string_view TextOf(const py::handle& text) {
  if (PyBytes_Check(text.ptr())) {
    return {PyBytes_AS_STRING(text.ptr()), static_cast<size_t>(Py_SIZE(text.ptr()))};
  }
  Py_ssize_t size = 0;
  const char* const data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (data == nullptr) throw py::error_already_set();
  return {data, static_cast<size_t>(size)};
}

py::object MakeArray(const py::handle& object) {
  return Own(Unwindless([&] {
    return PyArray_CheckFromAny(object.ptr(), nullptr, 0, 0,
                                NPY_ARRAY_IN_ARRAY | NPY_ARRAY_NOTSWAPPED, nullptr);
  }));
}

}  // namespace rowtree::python
