// What rowtree.ray needs to cut a plan into parts, and to run them in other processes.
#include "bindings/callbacks/functions.h"
#include "bindings/distributed/packing.h"
#include "bindings/module.h"
#include "rowtree/distributed/chunk_consumer.h"
#include "rowtree/distributed/slices.h"
#include "rowtree/distributed/splice.h"
#include "rowtree/distributed/stand_in.h"
#include "rowtree/distributed/window.h"
#include "rowtree/engine/plan/sinking.h"

namespace rowtree::python {
namespace {

using Role = Traits::Role;

// The fields of rowtree.ray._splitting.Facts.
py::dict FactsOf(const NodePtr& node) {
  const Traits& traits = node->traits();
  const Properties& properties = node->properties();
  const bool plain = node->operation().subplan() == nullptr;
  py::dict facts;
  facts["indexed"] = properties.access >= Access::kSlow;
  facts["fetches"] =
      traits.index != Traits::Index::kUnused && properties.access == Access::kIndexed;
  facts["selects"] = traits.kernel() && !plain;
  facts["shuffles_blocks"] = node->As<MustSink>() != nullptr;
  facts["holds"] = traits.buffers && traits.role == Role::kReader;
  facts["seeks"] = traits.seek == Traits::Seek::kDirect ||
                   (plain && traits.kernel() && traits.role != Role::kVary);
  facts["piecewise"] = traits.piecewise || (plain && traits.rowwise()) ||
                       (traits.role == Role::kVary && traits.group == 1);
  facts["defers_skips"] = properties.may_skip && traits.names_columns && !traits.kernel();
  return facts;
}

// The path and the size of each. Fails if one has changed.
py::list FilesOf(const NodePtr& source) {
  const Origin origin = Unwrap(WithoutGil([&]() -> Result<Origin> {
    RT_ASSIGN(Origin found, source->origin());
    for (const FilePtr& file : found.files) RT_TRY(file->CheckUnchanged());
    return found;
  }));
  py::list files;
  for (const FilePtr& file : origin.files) {
    files.append(py::make_tuple(py::bytes(file->path()), file->size()));
  }
  return files;
}

// Without `reading`, it is None where the rows would have to be read.
Result<std::optional<int64_t>> Count(const NodePtr& node, uint64_t epoch_key, bool reading) {
  const Effort effort = reading ? Effort::kExact : Effort::kIndex;
  const Result<int64_t> rows = WithoutGil([&] { return CountRows(node, {effort, epoch_key}); });
  if (!reading && rows.status().code() == Status::Code::kUnsupported) return std::nullopt;
  RT_TRY(rows.status());
  return *rows;
}

// Reads an iterator of lists of packed rows. A tuple among them is the state of a checkpoint.
class PackedReader : public RowReader {
 public:
  PackedReader(py::object runs, std::shared_ptr<Unpacker> unpacker, int64_t first, Trail trail)
      : runs_(Share(std::move(runs))),
        unpacker_(std::move(unpacker)),
        made_(first),
        trail_(std::move(trail)) {}

  Status Next(int64_t max_rows, Rows* out) override {
    while (rows_.empty() && runs_) RT_TRY(WithGil([&] { return Refill(); }));
    out->Append(rows_.TakeFront(max_rows));
    return {};
  }

 private:
  Status Refill() {
    PyObject* const run = Unwindless([&] { return PyIter_Next(runs_.get()); });
    if (run == nullptr && PyErr_Occurred() == nullptr) {
      runs_.reset();
    } else if (run != nullptr && PyTuple_Check(run)) {
      trail_.Note({.row = made_, .state = Own(run).cast<std::vector<int64_t>>()});
    } else {
      rows_ = unpacker_->UnpackRows(Own(run));
      made_ = AddCounts(made_, rows_.size());
    }
    return {};
  }

  std::shared_ptr<PyObject> runs_;
  std::shared_ptr<Unpacker> unpacker_;
  int64_t made_;
  Trail trail_;
  Rows rows_;
};

// `count(epoch_key)` returns a number, and `read(epoch_key, part, first)` what a PackedReader
// reads.
class PythonSupplier : public Supplier {
 public:
  PythonSupplier(bool seeks, std::string parts, py::object count, py::object read,
                 std::shared_ptr<Unpacker> unpacker)
      : seeks_(seeks),
        parts_(std::move(parts)),
        count_(Share(std::move(count))),
        read_(Share(std::move(read))),
        unpacker_(std::move(unpacker)) {}

  bool seeks() const override { return seeks_; }
  std::string parts() const override { return parts_; }

  Result<int64_t> Count(uint64_t epoch_key) const override {
    return WithGil([&]() -> Result<int64_t> {
      return Invoke(count_.get(), std::array<py::object, 1>{py::int_(epoch_key)}).cast<int64_t>();
    });
  }

  Result<ReaderPtr> Open(uint64_t epoch_key, const Checkpoint& from, Trail trail) const override {
    return WithGil([&]() -> Result<ReaderPtr> {
      const std::array<py::object, 3> arguments = {py::int_(epoch_key), py::int_(from.state[0]),
                                                   py::int_(from.state[1])};
      return std::make_unique<PackedReader>(Invoke(read_.get(), arguments), unpacker_, from.row,
                                            std::move(trail));
    });
  }

 private:
  bool seeks_;
  std::string parts_;
  std::shared_ptr<PyObject> count_;
  std::shared_ptr<PyObject> read_;
  std::shared_ptr<Unpacker> unpacker_;
};

// The packed rows, how many they are, their bytes, and the failure that follows them, if any.
py::tuple TakeRun(ChunkConsumer& consumer, int64_t count) {
  Rows rows;
  const Status status = WithoutGil([&] { return consumer.Take(count, &rows); });
  if (status.interrupted()) Check(status);
  int64_t bytes = rows.size() * int64_t{sizeof(RowId)};
  for (const Chunk& chunk : rows.chunks()) {
    for (const Column& column : chunk.columns) bytes += column.ByteSize();
  }
  return py::make_tuple(PackRows(rows), rows.size(), bytes,
                        status.ok() ? py::none() : ExceptionOf(status));
}

// What a consumer that met all these would list as skipped.
Result<std::vector<std::string>> LogAll(const py::list& skipped_rows) {
  SkipLog log;
  RT_TRY(log.Add(Unpacker().UnpackSkipped(skipped_rows)));
  return log.list();
}

}  // namespace

void BindParts(py::module_& module) {
  py::classh<Unpacker>(module, "Unpacker").def(py::init());
  module.attr("ENDLESS") = kEndless;
  module.attr("FIRST_PASS") = KeyOfEpoch(0);
  module.def("facts_of", FactsOf);
  module.def("files_of", FilesOf);
  module.def("count_rows", Count);
  module.def("window", Window);
  module.def("count_slices",
             [](const NodePtr& source) { return WithoutGil([&] { return CountSlices(source); }); });
  module.def("count_rows_of_slice", [](const NodePtr& source, size_t slice) {
    return WithoutGil([&] { return CountRowsOfSlice(source, slice); });
  });
  module.def("splice", Splice);
  module.def("keep_reader", KeepReader);
  module.def("stand_in", [](const NodePtr& model, bool seeks, std::string parts, py::object count,
                            py::object read, std::shared_ptr<Unpacker> unpacker) {
    return StandIn(model,
                   std::make_shared<PythonSupplier>(seeks, std::move(parts), std::move(count),
                                                    std::move(read), std::move(unpacker)));
  });
  module.def("counting_stand_in", [](const NodePtr& model, py::object count) {
    return CountingStandIn(
        model, std::make_shared<PythonSupplier>(false, "", std::move(count), py::none(), nullptr));
  });
  py::classh<ChunkConsumer, TreeConsumer>(module, "ChunkConsumer")
      .def(py::init())
      .def("start",
           [](ChunkConsumer& consumer, uint64_t epoch_key, bool holes) {
             return WithoutGil([&] { return consumer.Start(epoch_key, holes); });
           })
      .def("take", TakeRun);
  module.def("losses_of", [](const TreeConsumer& consumer) {
    return PackSkipped(consumer.skipped_rows().all());
  });
  module.def("log_losses", LogAll);
}

}  // namespace rowtree::python
