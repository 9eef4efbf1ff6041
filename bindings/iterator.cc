#include "functions.h"
#include "module.h"
#include "rowtree/consumers/iterator_consumer.h"
#include "rowtree/core/interrupt.h"
#include "timing.h"
#include "to_python.h"

namespace rowtree::python {
namespace {

// An IteratorConsumer that any Python thread may use. The GIL guards its members.
class Iterator {
 public:
  Iterator(NodePtr root, int64_t epochs, int64_t start_epoch, const std::string& form)
      : consumer_(epochs, start_epoch),
        export_(form == "dicts"    ? &RowExporter::Dict
                : form == "tuples" ? &RowExporter::Tuple
                                   : &RowExporter::Pairs) {
    Check(consumer_.Init(std::move(root)));
  }

  Iterator(const Iterator&) = delete;
  Iterator& operator=(const Iterator&) = delete;
  ~Iterator() { Terminate(); }

  int64_t epoch() const { return consumer_.epoch(); }
  bool finished() const { return consumer_.finished(); }
  std::vector<std::string> skipped() const { return consumer_.losses().list(); }

  std::pair<int64_t, int64_t> Position() {
    const Turn turn(this, /*only_looks=*/true);
    return {consumer_.position().epoch, consumer_.position().rows};
  }

  py::tuple Timing() {
    const Turn turn(this, /*only_looks=*/true);
    return ToPython(consumer_.profile());
  }

  // Starts afresh, from a row of `start_epoch`.
  Status Restart(NodePtr root, int64_t epochs, int64_t start_epoch, int64_t rows,
                 const py::object& update) {
    const Turn turn(this);
    if (closing_.stop_requested()) return Closed();
    Terminate();
    consumer_ = IteratorConsumer(epochs, start_epoch);
    failed_ = warned_ = false;
    RT_TRY(consumer_.Init(std::move(root)));
    const Progress replayed = MakeProgress(update);
    const Status status = WithoutGil([&] {
      const StopScope scope(closing_.get_token());
      return consumer_.Seek({start_epoch, rows}, replayed);
    });
    if (!closing_.stop_requested()) return status;
    Terminate();
    return Closed();
  }

  // Null at the end of the last epoch or, with `within_epoch`, of this one.
  py::object Next(const py::handle& self, bool within_epoch) {
    const Turn turn(this);
    if (failed_) Raise(self.attr("_failure"));
    IteratorConsumer::RowView view{};
    do {
      if (finished() && !closing_.stop_requested()) return {};
      const Status status = consumer_.Ready() ? consumer_.GetNext(&view) : WithoutGil([&] {
        const StopScope scope(closing_.get_token());
        return consumer_.GetNext(&view);
      });
      if (!status.ok()) Fail(self, status);
      if (view.row == 0) TellEvents(self, view);
    } while (view.chunk == nullptr && !within_epoch);
    if (view.chunk == nullptr) return {};
    if (view.row == 0) exporter_.Reset(*view.chunk);
    return (exporter_.*export_)(view.row);
  }

  Status SkipEpoch() {
    const Turn turn(this);
    return WithoutGil([&] { return consumer_.SkipEpoch(); });
  }

  void Close() {
    closing_.request_stop();
    if (user_ == PyThread_get_thread_ident()) return;  // From a signal handler: `Next` finishes it.
    const Turn turn(this);
    Terminate();
  }

 private:
  // Keeps other threads out while this one waits without the GIL.
  class Turn {
   public:
    // A signal handler may look at the iterator whose wait it has broken into.
    explicit Turn(Iterator* iterator, bool only_looks = false) : iterator_(iterator) {
      const uint64_t thread = PyThread_get_thread_ident();
      if (only_looks && iterator->user_ == thread) {
        iterator_ = nullptr;
        return;
      }
      while (iterator->user_ != 0 && iterator->generation_ == ForkGeneration()) {
        if (iterator->user_ == thread) Check(Status::Misuse("the iterator is already running"));
        Check(WithoutGil([] {
          std::this_thread::sleep_for(std::chrono::microseconds(200));
          return CheckInterrupt();
        }));
      }
      iterator->user_ = thread;
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      if (iterator_ != nullptr) iterator_->user_ = 0;
    }

   private:
    Iterator* iterator_;
  };

  static Status Closed() { return Status::Misuse("the iterator is closed: make a new one"); }

  void TellEvents(const py::handle& self, const IteratorConsumer::RowView& view) {
    if (finished()) self.attr("_on_end")();
    if (warned_ || consumer_.losses().size() == 0) return;
    warned_ = true;
    // A warning may be raised as an error, which must not cost the row.
    if (view.chunk != nullptr) consumer_.PutBack();
    self.attr("_on_first_loss")();
    IteratorConsumer::RowView again{};
    if (view.chunk != nullptr) Check(consumer_.GetNext(&again));
  }

  void Terminate() {
    exporter_ = {};
    std::ignore = WithoutGil([&] { return consumer_.Terminate(); });
  }

  // The exception moves to where the garbage collector sees it: its traceback leads back here.
  [[noreturn]] void Fail(const py::handle& self, const Status& status) {
    if (status.interrupted() && !closing_.stop_requested()) Raise(ExceptionOf(status));
    Terminate();
    if (closing_.stop_requested()) Raise(ExceptionOf(Closed()));
    self.attr("_failure") = ExceptionOf(status);
    failed_ = true;
    Raise(self.attr("_failure"));
  }

  IteratorConsumer consumer_;
  RowExporter exporter_;
  py::object (RowExporter::*export_)(int64_t);
  std::stop_source closing_;
  uint64_t user_ = 0;  // The thread whose turn it is.
  uint64_t generation_ = ForkGeneration();
  bool failed_ = false;
  bool warned_ = false;
};

// The slot itself, because a bound method costs more than making the row does.
PyObject* NextRow(PyObject* self) {
  try {
    return py::cast<Iterator&>(py::handle(self)).Next(self, /*within_epoch=*/false).release().ptr();
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

}  // namespace

void BindIterator(py::module_& module) {
  const auto set_slots = [](PyHeapTypeObject* type) {
    type->ht_type.tp_iter = PyObject_SelfIter;
    type->ht_type.tp_iternext = NextRow;
  };
  py::class_<Iterator>(module, "IteratorConsumer", py::custom_type_setup(set_slots))
      .def(py::init<NodePtr, int64_t, int64_t, const std::string&>())
      .def_property_readonly("_epoch", &Iterator::epoch)
      .def_property_readonly("_finished", &Iterator::finished)
      .def("_next_in_epoch",
           [](const py::object& self) {
             const py::object row = self.cast<Iterator&>().Next(self, /*within_epoch=*/true);
             return row ? row : py::none();
           })
      .def("_position", &Iterator::Position)
      .def("_restart", &Iterator::Restart)
      .def("_skipped", &Iterator::skipped)
      .def("_timing", &Iterator::Timing)
      .def("_skip_epoch", &Iterator::SkipEpoch)
      .def("_close", &Iterator::Close);
}

}  // namespace rowtree::python
