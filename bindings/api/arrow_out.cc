// A dataset as an Arrow stream.
#include "bindings/convert/arrow_capsule.h"
#include "bindings/module.h"
#include "rowtree/consumers/arrow_consumer.h"
#include "rowtree/consumers/check_rows.h"
#include "rowtree/formats/arrow/infer.h"

namespace rowtree::python {
namespace {

using arrow::Owned;

// A stream's consumer may call from any thread, with the GIL or without it.
template <typename Work>
Status LeavingGil(Work work) {
  return PyGILState_Check() != 0 ? WithoutGil(work) : Guarded(work);
}

// One reading of a dataset, which a stream shares with Python.
class Export : public std::enable_shared_from_this<Export> {
 public:
  // `plan` keeps the users' functions alive. `warn` is given the list of any
  // skipped rows when the stream ends or is released.
  Export(const py::object& plan, const py::object& warn) : plan_(Share(plan)), warn_(Share(warn)) {
    Check(consumer_.Init(plan.attr("node").cast<NodePtr>()));
  }

  // The stream itself can carry only the text of an error.
  const Status& failure() const { return failure_; }

  py::object Capsule() {
    Check(WithoutGil([&] { return consumer_.GetSchema().status(); }));
    arrow::CStream raw{
        .get_schema = [](auto* stream,
                         auto* out) { return Of(stream).Answer(&ArrowConsumer::GetSchema, out); },
        .get_next = [](auto* stream,
                       auto* out) { return Of(stream).Answer(&ArrowConsumer::GetNext, out); },
        .get_last_error = [](auto* stream) { return Of(stream).message_.c_str(); },
        .release = Release,
        .private_data = new std::shared_ptr<Export>(shared_from_this())};
    return ToCapsule(Owned<arrow::CStream>(&raw));
  }

 private:
  static Export& Of(arrow::CStream* stream) {
    return **static_cast<std::shared_ptr<Export>*>(stream->private_data);
  }

  static void Release(arrow::CStream* stream) {
    const auto stop = [&] { return Of(stream).consumer_.Terminate(); };
    std::ignore = Py_IsInitialized() != 0 ? LeavingGil(stop) : stop();
    if (Py_IsInitialized() != 0) std::ignore = Of(stream).Warn();
    delete static_cast<std::shared_ptr<Export>*>(stream->private_data);
    stream->release = nullptr;
  }

  template <typename T>
  int Answer(Result<Owned<T>> (ArrowConsumer::*get)(), T* out) {
    if (!failure_.ok()) return EIO;
    failure_ = LeavingGil([&]() -> Status {
      RT_ASSIGN(Owned<T> answer, (consumer_.*get)());
      if (!answer) RT_TRY(Warn());
      answer.MoveTo(out);
      return {};
    });
    if (failure_.ok()) return 0;
    message_ = failure_.message();
    if (failure_.cause() != nullptr) std::ignore = WithGil([&] { return DescribeCause(); });
    return EIO;
  }

  Status Warn() {
    if (!warn_ || consumer_.skipped_rows().size() == 0) return {};
    return WithGil([&] {
      const py::error_scope in_flight;  // An exception may be what releases the stream.
      CallFunction(std::exchange(warn_, nullptr).get(), py::cast(consumer_.skipped_rows().list()));
      return Status();
    });
  }

  Status DescribeCause() {
    const py::handle cause(static_cast<PyObject*>(failure_.cause()));
    message_ += py::repr(cause).cast<std::string>();
    // The consumer will raise an error of its own, which must not swallow Ctrl-C.
    if (PyErr_GivenExceptionMatches(cause.ptr(), PyExc_KeyboardInterrupt) != 0)
      PyErr_SetInterrupt();
    return {};
  }

  std::shared_ptr<PyObject> plan_;
  std::shared_ptr<PyObject> warn_;
  ArrowConsumer consumer_;
  Status failure_;
  std::string message_;
};

// All the fields of an ObjectType, for pickling it.
auto FieldsOf(auto& type) {
  return std::tie(type.kind, type.dtype, type.length, type.stated, type.children, type.name,
                  type.zone, type.first_row, type.has_nulls, type.has_objects, type.has_negatives,
                  type.magnitudes);
}

template <typename... Fields>
void Assign(std::tuple<Fields&...> fields, const py::tuple& state) {
  fields = state.cast<std::tuple<Fields...>>();
}

}  // namespace

void BindArrowExport(py::module_& module) {
  py::class_<ObjectType> object_type(module, "ObjectType");
  const py::enum_<ObjectType::Kind> kind(object_type, "_Kind");
  object_type.def("__eq__", std::equal_to<ObjectType>(), py::is_operator())
      .def("widened", arrow::Widest)
      .def(py::pickle(
          [](const ObjectType& type) {
            return py::tuple(py::cast(FieldsOf(type), py::return_value_policy::copy));
          },
          [](const py::tuple& state) {
            ObjectType type;
            Assign(FieldsOf(type), state);
            return type;
          }));
  module.def("check_arrays", [](const NodePtr& input, std::string holder) {
    return DatasetNode::Make(CheckArrays(std::move(holder)), {input});
  });
  py::class_<Export, std::shared_ptr<Export>>(module, "ArrowExport")
      .def(py::init<const py::object&, const py::object&>())
      .def(
          "__arrow_c_stream__",
          [](Export& self, const py::object& /*requested_schema*/) { return self.Capsule(); },
          py::arg("requested_schema") = py::none())
      .def("raise_failure", [](const Export& self) { return self.failure(); });
}

}  // namespace rowtree::python
