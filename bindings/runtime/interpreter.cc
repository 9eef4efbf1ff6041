#include "bindings/runtime/interpreter.h"

#include <pybind11/stl.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "rowtree/platform/platform.h"
#include "rowtree/threads/interrupt.h"
#include "rowtree/threads/thread_group.h"

namespace rowtree::python {
namespace {

using Code = Status::Code;

PyObject* error_type = nullptr;
PyObject* data_error_type = nullptr;
std::atomic<bool> exiting = false;
thread_local bool runs_exit = false;  // This thread is the one that finalizes Python.

// These references wait for the GIL. The stack has no lock, because a fork could leave one held.
struct LeftReference {
  PyObject* object;
  LeftReference* next;
};
std::atomic<LeftReference*> left_references = nullptr;

void Drop(PyObject* object) {
  if (exiting) return;
  if (PyGILState_Check() != 0) return Unwindless([&] { Py_DECREF(object); });
  auto* left = new LeftReference{object, left_references.load()};
  while (!left_references.compare_exchange_weak(left->next, left)) {
  }
}

// Undoes the extra PyGILState_Ensure that kept this thread's state alive.
void ReleaseThreadState() {
  Unwindless([] {
    const PyGILState_STATE outer = PyGILState_Ensure();
    PyGILState_Release(PyGILState_LOCKED);
    PyGILState_Release(outer);
  });
}

// CPython makes a thread hand over the GIL only after it has held it for 5 ms without a break.
// Engine threads often let go sooner and take it straight back, which can keep a host thread out
// for seconds. So they stand back while one wants to look for Ctrl-C. The turn ends at a set time,
// so that no fork or stuck thread can leave them standing.
using Clock = std::chrono::steady_clock;
constexpr Clock::time_point kNoTurn;
std::atomic<Clock::time_point> hosts_turn_ends = kNoTurn;

void WaitForHostsTurn() {
  for (auto ends = hosts_turn_ends.load(); ends != kNoTurn; ends = hosts_turn_ends.load()) {
    if (Clock::now() >= ends || PyGILState_Check() != 0) return;
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
}

Status CheckSignals() {
  auto ends = Clock::now() + std::chrono::seconds(1);
  hosts_turn_ends = ends;
  const GilHolder gil;
  hosts_turn_ends.compare_exchange_strong(ends, kNoTurn);
  if (Unwindless(PyErr_CheckSignals) == 0) return {};
  hosts_turn_ends = Clock::now() + kInterruptPeriod;  // It needs the GIL again to raise.
  return Capture(py::error_already_set(), Code::kInterrupted);
}

PyGILState_STATE TakeGil() {
  // An engine thread keeps its Python state, and so its thread-local values, until it ends.
  thread_local bool met = false;
  thread_local bool engine_thread = false;
  const bool first = !std::exchange(met, true);
  if (first) engine_thread = AtThreadEnd(ReleaseThreadState);
  if (engine_thread) WaitForHostsTurn();
  // Once Python is finalized, even asking for the GIL crashes.
  if (exiting && !runs_exit && Py_IsInitialized() == 0) Park();
  const PyGILState_STATE state = Unwindless(PyGILState_Ensure);
  if (first && engine_thread) PyGILState_Ensure();
  return state;
}

// A native thread watches, since a busy function may never let go of the GIL. PR_SET_PDEATHSIG
// would not do: it fires when the thread that started this process ends.
void EndWithProcess(pid_t owner) {
  std::thread([owner] {
    // A launcher or a fork server may stand between the two.
    while (getppid() == owner || platform::IsRunning(owner)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
    _exit(1);
  }).detach();
}

void StopBeforeExit() {
  Check(WithoutGil([] {
    StopAllThreads();
    return Status();
  }));
  exiting = runs_exit = true;
}

// Notes where a user's exception was raised, which is all that the message of its Status holds.
void AddLocation(const py::handle& exception, std::string location) {
  if (location.empty()) return;
  location.resize(location.size() - std::string_view(": ").size());
  const py::str note("raised in " + location);
  py::list notes = py::getattr(exception, "__notes__", py::list());
  if (!notes.contains(note)) notes.append(note);
  // Some exceptions take no attributes.
  if (PyObject_SetAttrString(exception.ptr(), "__notes__", notes.ptr()) != 0) PyErr_Clear();
}

PyObject* TypeOf(Code code) {
  switch (code) {
    case Code::kInvalid:
      return PyExc_ValueError;
    case Code::kUnsupported:
      return PyExc_TypeError;
    case Code::kOutOfRange:
      return PyExc_IndexError;
    case Code::kDataError:
      return data_error_type;
    case Code::kOutOfMemory:
      return PyExc_MemoryError;
    default:
      return error_type;
  }
}

// Names from files need not be UTF-8.
py::object Decoded(const std::optional<std::string>& name) {
  return name ? Own(PyUnicode_DecodeUTF8(name->data(), std::ssize(*name), "surrogateescape"))
              : py::none();
}

py::object PairOf(const std::optional<Argument>& argument) {
  if (!argument) return py::none();
  const py::object parse = py::module_::import("ast").attr("literal_eval");
  py::object value =
      argument->value.empty() ? py::none() : CallFunction(parse, py::str(argument->value));
  if (argument->column) {
    const py::dict by_column;
    by_column[Decoded(argument->column)] = value;
    value = by_column;
  }
  return py::make_tuple(argument->name, value);
}

py::object WithFields(py::object exception, const Message& message) {
  exception.attr("file") = Decoded(message.file);
  exception.attr("column") = Decoded(message.column);
  exception.attr("record") = message.record;
  exception.attr("offset") = message.offset;
  exception.attr("argument") = PairOf(message.argument);
  return exception;
}

PyObject* AddException(py::module_& module, const std::string& name, const char* doc,
                       PyObject* base) {
  py::object type = Own(PyErr_NewExceptionWithDoc(("rowtree." + name).c_str(), doc, base, nullptr));
  module.attr(name.c_str()) = type;
  return type.release().ptr();
}

}  // namespace

void BindInterpreter(py::module_& module) {
  error_type =
      AddException(module, "Error", "The base of rowtree's own errors.", PyExc_RuntimeError);
  data_error_type = AddException(
      module, "DataError", "A file is damaged, or is not what it was said to be.", error_type);
  for (const char* field : {"file", "column", "record", "offset", "argument"}) {
    py::setattr(error_type, field, py::none());
  }
  module.def("set_command_line_wording", SetCommandLineWording);
  module.def("python_or_shell", PythonOrShell);
  module.def("argument_name", ArgumentName);
  module.def("argument_text",
             [](std::string name, std::string value, std::optional<std::string> column) {
               return ToText(Argument{std::move(name), std::move(value), std::move(column)});
             });
  module.def("end_with_process", EndWithProcess);
  SetHostInterruptCheck(CheckSignals);
  py::module_::import("atexit").attr("register")(py::cpp_function(StopBeforeExit));
}

void Park() {
  while (true) pause();
}

std::shared_ptr<PyObject> Share(py::object object) { return {object.release().ptr(), Drop}; }

void DropLeftReferences() {
  if (left_references.load(std::memory_order_relaxed) == nullptr) return;
  for (LeftReference* left = left_references.exchange(nullptr); left != nullptr;) {
    Drop(left->object);
    delete std::exchange(left, left->next);
  }
}

GilHolder::GilHolder() : state_(TakeGil()) { DropLeftReferences(); }

py::object Invoke(const py::handle& function, std::span<const py::object> arguments) {
  static_assert(sizeof(py::object) == sizeof(PyObject*));
  const auto* raw = reinterpret_cast<PyObject* const*>(arguments.data());
  return Own(Unwindless(
      [&] { return PyObject_Vectorcall(function.ptr(), raw, arguments.size(), nullptr); }));
}

py::object NextItem(const py::handle& iterator) {
  PyObject* const item = Unwindless([&] { return PyIter_Next(iterator.ptr()); });
  return item == nullptr && PyErr_Occurred() == nullptr ? py::object() : Own(item);
}

Status Capture(const py::error_already_set& error, Code code) {
  py::object exception = error.value();
  if (error.trace()) PyException_SetTraceback(exception.ptr(), error.trace().ptr());
  if (error.matches(PyExc_StopIteration)) {  // It would pass for the end of the data.
    py::object stop = std::exchange(
        exception, py::handle(PyExc_RuntimeError)("a user's function raised StopIteration"));
    PyException_SetCause(exception.ptr(), stop.release().ptr());
  }
  return {code, "", 0, Share(std::move(exception))};
}

Message MessageOf(const py::handle& text) {
  const auto field = [&](const char* name) { return py::getattr(text, name, py::none()); };
  const auto encoded = [](const py::object& name) -> std::optional<std::string> {
    if (name.is_none()) return std::nullopt;
    return name.attr("encode")("utf-8", "surrogateescape").cast<std::string>();
  };
  Message message(text.cast<std::string>());
  message.file = encoded(field("file"));
  message.column = encoded(field("column"));
  message.record = field("record").cast<std::optional<int64_t>>();
  message.offset = field("offset").cast<std::optional<int64_t>>();
  if (const py::object pair = field("argument"); !pair.is_none()) {
    message.argument = {py::str(pair[py::int_(0)]), py::repr(pair[py::int_(1)])};
  }
  return message;
}

py::object ExceptionOf(const Status& failure) {
  if (failure.cause() != nullptr) {
    auto exception = py::reinterpret_borrow<py::object>(static_cast<PyObject*>(failure.cause()));
    if (failure.code() == Code::kForeign) AddLocation(exception, failure.message());
    return exception;
  }
  if (failure.code() == Code::kIoError) {
    return WithFields(py::handle(PyExc_OSError)(failure.error_number(), failure.message()),
                      failure.details());
  }
  // Only the interpreter's exit stops a tree under its reader, and this ends a thread quietly.
  if (failure.code() == Code::kCancelled) return py::handle(PyExc_SystemExit)();
  return WithFields(py::handle(TypeOf(failure.code()))(failure.message()), failure.details());
}

void Raise(const py::handle& exception) {
  PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(exception.ptr())), exception.ptr());
  throw py::error_already_set();
}

}  // namespace rowtree::python
