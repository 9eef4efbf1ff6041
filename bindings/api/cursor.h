// A Cursor holds what iterators and device queues share: locking, states, closing and failures.
#pragma once

#include <atomic>
#include <thread>

#include "bindings/api/trace.h"
#include "bindings/callbacks/progress.h"
#include "bindings/runtime/casters.h"
#include "rowtree/consumers/wait_clock.h"
#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/threads/fork.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree::python {

// Converts a profile to the tuples that rowtree._consumers.profile reads. It needs the GIL.
inline py::tuple ToPython(const Timing& timing) {
  const auto seconds = [](std::chrono::duration<double> time) { return time.count(); };
  py::list steps;
  for (const auto& [label, time, rows, bytes] : timing.steps) {
    steps.append(py::make_tuple(label.name, label.threads, seconds(time), rows, bytes));
  }
  return py::make_tuple(steps, seconds(timing.waited), seconds(timing.elapsed));
}

// Lets any Python thread use a consumer that is for one at a time. A Turn guards its members.
// `Derived` supplies:
//   Make(epochs, start_epoch)  a new Consumer
//   Next(self, within_epoch)   a row; null at the end of the last epoch, or of this one
//   Lasts(failure)             whether that failure ends the run
//   DropRows()                 lets go of the rows that it holds itself
template <typename Derived, typename Consumer>
class Cursor {
 public:
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;

  // A class with all that rowtree._consumers.run.Run asks of it.
  static py::class_<Derived> Bind(py::module_& module, const char* name) {
    const auto set_slots = [](PyHeapTypeObject* type) {
      type->ht_type.tp_iter = PyObject_SelfIter;
      type->ht_type.tp_iternext = NextSlot;
    };
    return py::class_<Derived>(module, name, py::custom_type_setup(set_slots))
        .def_property_readonly("_epoch", [](const Derived& run) { return run.Peek()->epoch(); })
        .def_property_readonly("_finished",
                               [](const Derived& run) { return run.Peek()->finished(); })
        .def("_next_in_epoch",
             [](const py::object& self) {
               const py::object row = self.cast<Derived&>().Next(self, /*within_epoch=*/true);
               return row ? row : py::none();
             })
        .def("_position", &Cursor::Position)
        .def("_cursor", &Cursor::SavedCursor)
        .def("_restart", &Cursor::Restart)
        .def("_pass",
             [](const py::object& self, int64_t steps, const py::object& update) {
               const Progress replayed = MakeProgress(update);
               Call(self, [&](Consumer& consumer) { return consumer.Pass(steps, replayed); });
             })
        .def("_skipped", [](const Derived& run) { return run.Peek()->skipped_rows().list(); })
        .def("_trace", &Cursor::Trace)
        .def("_timing", &Cursor::Times)
        .def("_skip_epoch", [](const py::object& self) { Call(self, &Consumer::SkipEpoch); })
        .def("_close", &Cursor::Close);
  }

  // Runs `method(consumer)` in its turn, without the GIL.
  template <typename Method>
  static void Call(const py::handle& self, Method method) {
    Cursor& run = self.cast<Derived&>();
    const Turn turn(&run);
    run.CheckFailed(self);
    run.Settle(self, run.Blocking([&] { return std::invoke(method, *run.consumer_); }));
  }

 protected:
  // A thread's id is an address, which leaves the upper bits for the count of forks.
  static constexpr int kThreadBits = 52;
  static uint64_t ThisThread() {
    return PyThread_get_thread_ident() | (ForkGeneration() << kThreadBits);
  }

  // Keeps other threads out, which the GIL cannot: a wait lets go of it, and some Pythons have
  // none.
  class Turn {
   public:
    // A signal handler may look at the run whose wait it has broken into.
    explicit Turn(Cursor* cursor, bool only_looks = false) : cursor_(cursor) {
      const uint64_t thread = ThisThread();
      if (only_looks && cursor->user_ == thread) {
        cursor_ = nullptr;
        return;
      }
      for (uint64_t user = 0; !cursor->user_.compare_exchange_strong(user, thread);) {
        // The thread whose turn it was has been lost in a fork.
        if ((user ^ thread) >> kThreadBits != 0) continue;
        if (user == thread) Check(Status::Misuse("the iterator is already running"));
        Check(WithoutGil([] {
          std::this_thread::sleep_for(std::chrono::microseconds(200));
          return CheckInterrupt();
        }));
        user = 0;
      }
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      if (cursor_ != nullptr) cursor_->user_.store(0, std::memory_order_release);
    }

   private:
    Cursor* cursor_;
  };

  Consumer& consumer() const { return *consumer_; }
  // Returns the consumer to a thread that takes no turn, during which `Open` may replace it.
  std::shared_ptr<Consumer> Peek() const {
    const std::scoped_lock lock(SharedStateMutex());
    return consumer_;
  }
  bool finished() const { return consumer_->finished(); }
  bool closing() const { return closing_.stop_requested(); }

  Status Open(NodePtr root, int64_t epochs, int64_t start_epoch) {
    std::shared_ptr<Consumer> made = derived().Make(epochs, start_epoch);
    Status status = made->Init(std::move(root));
    failed_ = warned_ = false;
    const std::scoped_lock lock(SharedStateMutex());
    consumer_.swap(made);
    return status;
  }

  void CheckFailed(const py::handle& self) const {
    if (failed_) Raise(self.attr("_failure"));
  }

  template <typename Row>
  void Fetch(const py::handle& self, Row* row) {
    const auto get = [&] { return consumer_->GetNext(row); };
    Settle(self, consumer_->Ready() ? get() : Blocking(get));
  }

  // Returns true once, after the first skipped row. The warning may be raised as an error, so the
  // caller puts its row back before it calls `Warn`.
  bool MustWarn() {
    if (warned_) return false;
    warned_ = consumer_->skipped_rows().size() > 0;
    return warned_;
  }
  static void Warn(const py::handle& self) { self.attr("_on_first_loss")(); }

  // Runs `work` without the GIL. `Close` interrupts it.
  template <typename Work>
  Status Blocking(Work work) {
    return WithoutGil([&] {
      const StopScope scope(closing_.get_token());
      return work();
    });
  }

 private:
  friend Derived;

  Cursor() = default;
  ~Cursor() {
    if (consumer_) std::ignore = WithoutGil([&] { return consumer_->Terminate(); });
  }

  Derived& derived() { return static_cast<Derived&>(*this); }
  static Status Closed() { return Status::Misuse("the iterator is closed: make a new one"); }

  // The slot itself, because a bound method costs more than making a row does.
  // A cast would look up the class for every row. It is left to refuse an object without a value.
  static Derived& Of(const py::handle& self) {
    auto* const instance = reinterpret_cast<py::detail::instance*>(self.ptr());
    const bool built = instance->simple_layout && instance->simple_holder_constructed;
    return built ? *static_cast<Derived*>(instance->simple_value_holder[0]) : self.cast<Derived&>();
  }

  static PyObject* NextSlot(PyObject* self) {
    try {
      return Of(self).Next(self, false).release().ptr();
    } catch (py::error_already_set& error) {
      error.restore();
    } catch (const std::exception& error) {
      PyErr_SetString(PyExc_RuntimeError, error.what());
    }
    return nullptr;
  }

  std::pair<int64_t, int64_t> Position() {
    const Turn turn(this, /*only_looks=*/true);
    return {consumer_->position().epoch, consumer_->position().rows};
  }

  std::string SavedCursor() {
    const Turn turn(this, /*only_looks=*/true);
    return consumer_->position().Cursor();
  }

  py::object Trace() {
    const Turn turn(this, /*only_looks=*/true);
    return TraceOf(consumer_->last_origins());
  }

  py::tuple Times() {
    const Turn turn(this, /*only_looks=*/true);
    return ToPython(consumer_->profile());
  }

  // Starts afresh, from a row of `start_epoch`.
  Status Restart(NodePtr root, int64_t epochs, int64_t start_epoch, int64_t rows,
                 const std::string& cursor, const py::object& update) {
    const Turn turn(this);
    if (closing()) return Closed();
    Terminate();
    RT_TRY(Open(std::move(root), epochs, start_epoch));
    const Progress replayed = MakeProgress(update);
    Status status =
        Blocking([&] { return consumer_->Seek({start_epoch, rows}, replayed, cursor); });
    if (!closing()) return status;
    Terminate();
    return Closed();
  }

  void Close() {
    closing_.request_stop();
    // From a signal handler, the call that it broke into finishes the job.
    if (user_ == ThisThread()) return;
    const Turn turn(this);
    Terminate();
  }

  void Terminate() {
    derived().DropRows();
    std::ignore = WithoutGil([&] { return consumer_->Terminate(); });
  }

  void Settle(const py::handle& self, const Status& status) {
    if (!status.ok()) Fail(self, status);
  }

  // The exception moves to where the garbage collector sees it: its traceback leads back here.
  [[noreturn]] void Fail(const py::handle& self, const Status& status) {
    if (!closing() && !derived().Lasts(status)) Raise(ExceptionOf(status));
    Terminate();
    if (closing()) Raise(ExceptionOf(Closed()));
    self.attr("_failure") = ExceptionOf(status);
    failed_ = true;
    Raise(self.attr("_failure"));
  }

  std::shared_ptr<Consumer> consumer_;
  std::stop_source closing_;
  std::atomic<uint64_t> user_ = 0;  // The thread whose turn it is.
  bool failed_ = false;
  bool warned_ = false;
};

}  // namespace rowtree::python
