#include "bindings/callbacks/functions.h"

#include <pybind11/stl.h>

#include "bindings/convert/row_collector.h"
#include "bindings/convert/to_python.h"
#include "rowtree/data/block_row.h"
#include "rowtree/data/lineage.h"
#include "rowtree/data/nulls.h"
#include "rowtree/data/row_names.h"
#include "rowtree/engine/execution/read_ahead.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree::python {
namespace {

template <typename Interface>
class Wrapper : public Interface {
 public:
  explicit Wrapper(const py::object& code) : code_(code) {}
  std::string name() const final { return code_.name(); }

 protected:
  const WeakCode& code() const { return code_; }

 private:
  WeakCode code_;
};

// Names some rows and their files in a failure. Counting records may take long, and needs no GIL.
Status AtRows(const Status& failure, const Chunk& rows, int64_t first, int64_t count) {
  if (IsOverBudget(failure) || failure.interrupted()) return failure;
  return WithoutGil(
      [&] { return failure.At(RowName(rows.ids[first].row), FromFiles(rows, first, count)); });
}

// Calls `work(i)` for each row until one fails, and names that row in the error.
template <typename Work>
Status ForEachRow(const Chunk& rows, Work work) {
  for (int64_t i = 0; i < rows.size(); ++i) {
    RT_TRY(CheckInterrupt());
    const Status status = Catching([&] { return work(i); });
    if (!status.ok()) return AtRows(status, rows, i, 1);
  }
  return {};
}

// Calls `work()` once for all the rows, any of which may be to blame if it fails.
template <typename Work>
Status ForAllRows(const Chunk& rows, Work work) {
  RT_TRY(CheckInterrupt());
  const Status status = Catching(work);
  return status.ok() ? status : AtRows(status, rows, 0, rows.size());
}

// Saves the job's budget for a loop over a user's code, and lifts it meanwhile. That code may
// itself read datasets, to which the budget must not apply.
class LoopBudget {
 public:
  int64_t bytes() const { return bytes_; }

 private:
  int64_t bytes_ = JobBudget::Current();
  JobBudget lifted_{JobBudget::kUnlimited};
};

// Appends `get(i)` for each row until one fails or the output exceeds `budget`. A null item means
// that `get` itself has run out of budget.
template <typename Get>
Status CollectRows(const RowFormat& form, const Chunk& rows, int64_t budget, Get get, Rows* out) {
  RowCollector collector(form, out);
  Status status = ForEachRow(rows, [&](int64_t i) -> Status {
    RT_TRY(CheckBudget(collector.ByteSize(), budget));
    const py::object item = get(i);
    return item ? collector.Add(item, rows.ids[i]) : OverBudget();
  });
  collector.Flush();
  return status;
}

// Calls a function on the rows of one chunk.
class Caller {
 public:
  Caller(py::object function, CallingConvention form, const Chunk& chunk, uint64_t seed = 0)
      : function_(std::move(function)),
        form_(form),
        exporter_(chunk),
        ids_(chunk.ids),
        seed_(seed) {}

  // Calls the function on one row, or on all the rows if it is batched.
  py::object Call(int64_t row) {
    if (results_) return NextItem(results_);
    SetArguments(row);
    return Invoke(function_, arguments_);
  }

  // Submits the first `count` calls at once. `Call` then returns their results in order, or null if
  // they stopped after `budget` bytes.
  void CallInBulk(int64_t count, int64_t budget) {
    py::list calls;
    for (int64_t row = 0; row < count; ++row) {
      SetArguments(row);
      calls.append(py::cast(arguments_));
    }
    results_ = CallFunction(function_, calls, py::int_(budget));
  }

 private:
  void SetArguments(int64_t row) {
    arguments_.clear();
    if (form_.whole_row) {
      arguments_.push_back(form_.batched ? exporter_.StackedDict() : exporter_.Dict(row));
    } else {
      for (ColumnExporter& column : exporter_.columns()) {
        arguments_.push_back(form_.batched ? column.Stacked() : column.RecycledValue(row));
      }
    }
    if (form_.keyed) arguments_.push_back(py::int_(ids_[row].Key(seed_)));
  }

  py::object function_;
  CallingConvention form_;
  RowExporter exporter_;
  Array<RowId> ids_;
  uint64_t seed_;
  std::vector<py::object> arguments_;
  py::object results_;
};

// Makes a row error of an exception, unless it concerns the process, as `MemoryError` does.
Status AsRowError(const Status& raised) {
  const py::handle exception(static_cast<PyObject*>(raised.cause()));
  if (!py::isinstance(exception, PyExc_Exception) || py::isinstance(exception, PyExc_MemoryError)) {
    return raised;
  }
  return Status::Invalid(raised.message(), py::repr(exception).cast<std::string>());
}

class PythonMap : public Wrapper<MapFunction> {
 public:
  PythonMap(const py::object& code, CallingConvention form, std::optional<Names> outputs)
      : Wrapper(code), form_(form), results_{std::move(outputs)} {}

  Status Call(const Chunk& arguments, uint64_t seed, Rows* results) const override {
    if (form_.batched) RT_TRY(CheckStackable(arguments));
    return WithGil([&]() -> Status {
      RT_ASSIGN(py::object function, code().Target());
      Caller caller(std::move(function), form_, arguments, seed);
      const LoopBudget budget;
      if (form_.in_bulk) caller.CallInBulk(form_.batched ? 1 : arguments.size(), budget.bytes());
      Status status = Collect(&caller, arguments,
                              form_.in_bulk ? JobBudget::kUnlimited : budget.bytes(), results);
      const bool raised = status.code() == Status::Code::kForeign;
      return raised && form_.errors_are_skippable ? AsRowError(status) : status;
    });
  }

 private:
  Status Collect(Caller* caller, const Chunk& rows, int64_t budget, Rows* results) const {
    if (!form_.batched) {
      return CollectRows(
          results_, rows, budget, [&](int64_t row) { return caller->Call(row); }, results);
    }
    RowCollector collector(results_, results);
    return ForAllRows(rows, [&] { return collector.AddBatch(caller->Call(0), rows.ids); });
  }

  CallingConvention form_;
  RowFormat results_;
};

class PythonPredicate : public Wrapper<Predicate> {
 public:
  PythonPredicate(const py::object& code, CallingConvention form) : Wrapper(code), form_(form) {}

  Status Call(const Chunk& arguments, std::vector<int64_t>* kept) const override {
    if (form_.batched) return CallBatched(arguments, kept);
    return WithGil([&]() -> Status {
      RT_ASSIGN(py::object function, code().Target());
      Caller caller(std::move(function), form_, arguments);
      return ForEachRow(arguments, [&](int64_t row) {
        if (py::bool_(caller.Call(row))) kept->push_back(row);
        return Status();
      });
    });
  }

 private:
  Status CallBatched(const Chunk& arguments, std::vector<int64_t>* kept) const {
    RT_TRY(CheckStackable(arguments));
    Column mask;
    RT_TRY(WithGil([&]() -> Status {
      RT_ASSIGN(py::object function, code().Target());
      Caller caller(std::move(function), form_, arguments);
      return ForAllRows(arguments, [&]() -> Status {
        RT_ASSIGN(mask, RowOf(caller.Call(0)));
        return CheckMask(mask, arguments.size());
      });
    }));
    kept->resize(arguments.size());
    size_t count = 0;
    for (int64_t row = 0; const char keep : mask.bytes(0)) {
      (*kept)[count] = row++;
      count += keep != 0 ? 1 : 0;
    }
    kept->resize(count);
    return {};
  }

  static Status CheckMask(const Column& mask, int64_t rows) {
    const ValueType type{mask.dtype(), {mask.shape(0).begin(), mask.shape(0).end()}};
    const bool has_null = FindNull(mask, Holder::kPlainValues) == 0;
    if (type == ValueType{DType::kBool, {rows}} && !has_null) return {};
    return Status::Invalid(
        "it gave ", mask.IsNull(0) ? "None" : ToText(type),
        has_null && !mask.IsNull(0) ? " with a null" : "", " for ", rows,
        " rows: a batched filter returns one bool for each row, as `x > 0` does");
  }

  CallingConvention form_;
};

// Reads the items of some iterables, one after another.
class IterableReader : public RowReader {
 public:
  // There is an iterable for each of `rows`. Without rows there is just one.
  IterableReader(WeakCode code, RowFormat form, Chunk rows = {})
      : code_(std::move(code)),
        form_(std::move(form)),
        rows_(std::move(rows)),
        iterables_(std::max<int64_t>(rows_.size(), 1)) {}

  // Dropping a generator runs its `finally` blocks, which must run on the thread that iterated it.
  ~IterableReader() override {
    if (!iterator_) return;
    const GilHolder gil;
    Unwindless([&] { Py_DECREF(iterator_.release().ptr()); });
  }

  Status Next(int64_t max_rows, Rows* out) final {
    if (current_ == iterables_) return {};
    return WithGil([&] {
      const size_t before = out->chunks().size();
      RowCollector collector(form_, out);
      Status status = Read(max_rows, &collector);
      collector.Flush();
      SetOrigins(origins_.Finish(), out, before);
      return status;
    });
  }

 protected:
  const Chunk& input() const { return rows_; }
  virtual py::object MakeIterable(const py::object& function, int64_t i) = 0;
  virtual RowId IdOf(int64_t iterable, int64_t item) const = 0;

 private:
  // Returns early after a few milliseconds, so that a slow iterable does not hold back its rows.
  Status Read(int64_t max_rows, RowCollector* collector) {
    const int64_t max_bytes = MostBytesAtOnce();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(5);
    for (int64_t rows = 0; rows < max_rows && current_ < iterables_;) {
      RT_TRY(CheckInterrupt());
      const RowId id = IdOf(current_, item_);
      const Result<bool> added = Catching([&] { return ReadOne(id, collector); });
      if (!added.ok()) {
        return rows_.size() > 0 ? AtRows(added.status(), rows_, current_, 1)
                                : added.status().At(RowName(id.row));
      }
      rows += *added ? 1 : 0;
      if (rows > 0 &&
          (std::chrono::steady_clock::now() > deadline || collector->ByteSize() > max_bytes))
        break;
    }
    return {};
  }

  Result<bool> ReadOne(RowId id, RowCollector* collector) {
    if (!iterator_) {
      RT_ASSIGN(const py::object function, code_.Target());
      const py::object iterable = MakeIterable(function, current_);
      if (PyDict_Check(iterable.ptr())) {
        return Status::Unsupported(
            "it returned one dict: return an iterable of rows, such as a list");
      }
      iterator_ = Own(Unwindless([&] { return PyObject_GetIter(iterable.ptr()); }));
    }
    const py::object item = NextItem(iterator_);
    if (!item) {
      iterator_ = py::object();
      ++current_;
      item_ = 0;
      return false;
    }
    RT_TRY(collector->Add(item, id));
    ++item_;
    if (rows_.size() > 0) {
      origins_.Add(rows_, current_);
      origins_.EndRow();
    }
    return true;
  }

  WeakCode code_;
  RowFormat form_;
  Chunk rows_;
  OriginsBuilder origins_;
  int64_t iterables_;
  int64_t current_ = 0;
  int64_t item_ = 0;
  py::object iterator_;
};

class PythonFlatMap : public Wrapper<FlatMapFunction> {
 public:
  using Wrapper::Wrapper;

  ReaderPtr Open(Chunk rows) const override {
    return std::make_unique<Reader>(code(), std::move(rows));
  }

 private:
  class Reader : public IterableReader {
   public:
    Reader(const WeakCode& code, Chunk rows) : IterableReader(code, {}, std::move(rows)) {}

   private:
    py::object MakeIterable(const py::object& function, int64_t i) override {
      return Caller(function, {.whole_row = true}, input()).Call(i);
    }
    RowId IdOf(int64_t iterable, int64_t item) const override {
      return input().ids[iterable].Child(item);
    }
  };
};

class PythonGenerator : public Wrapper<Generator> {
 public:
  PythonGenerator(const py::object& code, std::optional<Names> columns)
      : Wrapper(code), form_{std::move(columns), /*from_source=*/true} {}

  Result<ReaderPtr> Open(Purpose purpose, uint64_t epoch_key) const override {
    return std::make_unique<Reader>(code(), form_, purpose, epoch_key);
  }

 private:
  class Reader : public IterableReader {
   public:
    Reader(const WeakCode& code, const RowFormat& form, Purpose purpose, uint64_t epoch_key)
        : IterableReader(code, form), purpose_(purpose), epoch_key_(epoch_key) {}

   private:
    py::object MakeIterable(const py::object& function, int64_t /*i*/) override {
      return CallFunction(function, PurposeName(purpose_));
    }
    RowId IdOf(int64_t /*iterable*/, int64_t item) const override { return {item, epoch_key_}; }

    Purpose purpose_;
    uint64_t epoch_key_;
  };

  RowFormat form_;
};

class PythonSequence : public Wrapper<Sequence> {
 public:
  PythonSequence(const py::object& code, std::optional<Names> columns)
      : Wrapper(code), form_{std::move(columns), /*from_source=*/true} {}

  Result<int64_t> Size() const override {
    return WithGil([&]() -> Result<int64_t> {
      RT_ASSIGN(const py::object sequence, code().Target());
      const int64_t size = Unwindless([&] { return PyObject_Size(sequence.ptr()); });
      if (size < 0) throw py::error_already_set();
      return size;
    });
  }

  Status Get(std::span<const RowId> ids, Rows* out) const override {
    return WithGil([&]() -> Status {
      RT_ASSIGN(const py::object sequence, code().Target());
      const LoopBudget budget;
      const auto get = [&](int64_t i) {
        const py::int_ index(ids[i].row);
        return Own(Unwindless([&] { return PyObject_GetItem(sequence.ptr(), index.ptr()); }));
      };
      return CollectRows(form_, Chunk{{}, Array<RowId>::CopyOf(ids)}, budget.bytes(), get, out);
    });
  }

 private:
  RowFormat form_;
};

}  // namespace

py::object PurposeName(Purpose purpose) {
  constexpr std::array kPurposes = {"deliver", "probe", "count"};
  return py::str(kPurposes[static_cast<size_t>(purpose)]);
}

std::shared_ptr<const MapFunction> MakeMapFunction(const py::object& code, CallingConvention form,
                                                   std::optional<Names> outputs) {
  return std::make_shared<PythonMap>(code, form, std::move(outputs));
}

std::shared_ptr<const Predicate> MakePredicate(const py::object& code, CallingConvention form) {
  return std::make_shared<PythonPredicate>(code, form);
}

std::shared_ptr<const FlatMapFunction> MakeFlatMapFunction(const py::object& code) {
  return std::make_shared<PythonFlatMap>(code);
}

std::shared_ptr<const Generator> MakeGenerator(const py::object& code,
                                               std::optional<Names> columns) {
  return std::make_shared<PythonGenerator>(code, std::move(columns));
}

std::shared_ptr<const Sequence> MakeSequence(const py::object& code, std::optional<Names> columns) {
  return std::make_shared<PythonSequence>(code, std::move(columns));
}

}  // namespace rowtree::python
