#include "bindings/convert/to_python.h"
#include "bindings/module.h"
#include "rowtree/consumers/size_getter.h"
#include "rowtree/engine/execution/explain.h"
#include "rowtree/engine/plan/identity.h"

namespace rowtree::python {
namespace {

// Turns `Status Get(T*)` into a method that returns the T.
template <typename Getter, typename T>
auto Returning(Status (Getter::*get)(T*) const) {
  return [get](const Getter& getter) {
    T answer{};
    Check(WithoutGil([&] { return (getter.*get)(&answer); }));
    return answer;
  };
}

py::object GetRow(const TreeGetters& getters, int64_t index) {
  Chunk row;
  Check(WithoutGil([&] { return getters.GetRow(index, &row); }));
  return RowExporter(row).Dict(0);
}

int64_t GetDatasetSize(const DatasetSizeGetter& getter, bool estimate) {
  int64_t size = 0;
  Check(WithoutGil([&] { return getter.GetDatasetSize(&size, estimate); }));
  return size;
}

py::tuple IdentityOf(const NodePtr& node) {
  const Identity identity = Unwrap(WithoutGil([&] { return Identify(node); }));
  py::list files;
  for (const auto& [path, size, checksum] : identity.files) {
    files.append(py::make_tuple(py::bytes(path), size, checksum));
  }
  return py::make_tuple(identity.steps, files);
}

// A folder's name need not be UTF-8.
py::dict GetClassIndexing(const TreeGetters& getters) {
  ClassIndexing classes;
  Check(getters.GetClassIndexing(&classes));
  py::dict labels;
  for (const auto& [name, label] : classes) labels[py::bytes(name)] = label;
  return labels;
}

}  // namespace

void BindGetters(py::module_& module) {
  py::classh<TreeConsumer>(module, "TreeConsumer")
      .def("init", &TreeConsumer::Init)
      .def("skipped", [](const TreeConsumer& consumer) { return consumer.skipped_rows().list(); })
      .def("terminate",
           [](TreeConsumer& consumer) { return WithoutGil([&] { return consumer.Terminate(); }); });

  py::classh<TreeGetters, TreeConsumer>(module, "TreeGetters")
      .def("column_names", Returning(&TreeGetters::GetColumnNames))
      .def("output_types", Returning(&TreeGetters::GetOutputTypes))
      .def("output_shapes", Returning(&TreeGetters::GetOutputShapes))
      .def("batch_size", Returning(&TreeGetters::GetBatchSize))
      .def("repeat_count", Returning(&TreeGetters::GetRepeatCount))
      .def("num_classes", Returning(&TreeGetters::GetNumClasses))
      .def("class_indexing", GetClassIndexing)
      .def("row", GetRow);

  py::classh<DatasetSizeGetter, TreeGetters>(module, "DatasetSizeGetter")
      .def(py::init())
      .def("size", GetDatasetSize)
      .def("known_length", Returning(&DatasetSizeGetter::GetKnownLength))
      .def("length", Returning(&DatasetSizeGetter::GetLength));

  module.def("identify", IdentityOf);
  module.def("explain",
             [](const NodePtr& node) { return WithoutGil([&] { return Explain(node); }); });
  module.def("explain_repeated_steps", [](const NodePtr& node) {
    return WithoutGil([&] { return ExplainRepeatedSteps(node); });
  });
}

}  // namespace rowtree::python
