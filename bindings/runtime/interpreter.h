// Crossing between Python and the engine: the GIL, references and errors.
#pragma once

#include <pybind11/pybind11.h>

#include <array>
#include <exception>
#include <span>

#include "rowtree/base/status.h"

namespace rowtree::python {

namespace py = pybind11;

// Adds the exception types, and hooks into Ctrl-C and exit.
void BindInterpreter(py::module_& module);

[[noreturn]] void Park();

// Wraps any call that may run Python code or take the GIL. A finalizing interpreter ends the
// threads that want its GIL by unwinding them, which would run our destructors without it. This
// parks such a thread instead.
template <typename Call>
auto Unwindless(Call call) -> decltype(call()) {
  try {
    return call();
  } catch (...) {
    if (std::current_exception()) throw;  // That unwinding is no exception of C++.
    Park();
  }
}

// Returns a reference that any thread may drop. If that thread lacks the GIL, the next thread to
// take the GIL releases it.
std::shared_ptr<PyObject> Share(py::object object);
void DropLeftReferences();

// Holds the GIL on any thread.
class GilHolder {
 public:
  GilHolder();
  GilHolder(const GilHolder&) = delete;
  GilHolder& operator=(const GilHolder&) = delete;
  ~GilHolder() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

Status Capture(const py::error_already_set& error, Status::Code code = Status::Code::kForeign);

// Runs `work`, which needs the GIL and has it, and turns what it raises into a Status.
template <typename Work>
auto Catching(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const py::error_already_set& error) {
    return Capture(error);
  }
}

template <typename Work>
auto WithGil(Work work) -> decltype(work()) {
  const GilHolder gil;
  return Catching(work);
}

// Releases the GIL while it runs `work`, which must return a Status or a Result.
template <typename Work>
auto WithoutGil(const Work& work) -> decltype(work()) {
  PyThreadState* const state = PyEval_SaveThread();
  auto result = Guarded(work);
  Unwindless([&] { PyEval_RestoreThread(state); });
  DropLeftReferences();
  return result;
}

// Takes the result of a C API call that returns a new reference, or throws its error.
inline py::object Own(PyObject* result) {
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

// These run Python code, and throw what it raises.
py::object Invoke(const py::handle& function, std::span<const py::object> arguments);

template <typename... Arguments>
py::object CallFunction(const py::handle& function, Arguments... arguments) {
  return Invoke(function, std::array<py::object, sizeof...(arguments)>{std::move(arguments)...});
}

template <typename... Arguments>
py::object CallMethod(const py::handle& object, const char* name, Arguments... arguments) {
  return CallFunction(object.attr(name), std::move(arguments)...);
}

// Returns the iterator's next item, or a null object at the end.
py::object NextItem(const py::handle& iterator);

// Reads the text and the fields of a str, which may be a rowtree._base.errors.Message.
Message MessageOf(const py::handle& text);

// Returns the exception for a failure, with the fields of its message as attributes.
py::object ExceptionOf(const Status& failure);
[[noreturn]] void Raise(const py::handle& exception);

inline void Check(const Status& status) {
  if (!status.ok()) Raise(ExceptionOf(status));
}

template <typename T>
T Unwrap(Result<T> result) {
  Check(result.status());
  return std::move(*result);
}

}  // namespace rowtree::python
