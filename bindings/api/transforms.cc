#include "bindings/convert/to_python.h"
#include "bindings/convert/value.h"
#include "bindings/module.h"
#include "rowtree/transforms/array/buckets.h"
#include "rowtree/transforms/array/numeric.h"

namespace rowtree::python {
namespace {

py::object ApplyToOne(const Transform& transform, const py::handle& value, uint64_t seed) {
  const Column input = Unwrap(RowOf(value));
  const RowId id{};
  Column result;
  Check(WithoutGil([&] {
          return ApplyTransform(transform, input, {{&id, 1}, seed}, &result);
        }).At(transform.Describe()));
  return ColumnExporter(result).Value(0);
}

// Returns a tuple. Any transform but a joint one draws alike for each value.
py::object ApplyToSeveral(const Transform& transform, const py::tuple& values, uint64_t seed) {
  const auto* joint = dynamic_cast<const JointTransform*>(&transform);
  py::list results;
  if (joint == nullptr) {
    for (const py::handle value : values) results.append(ApplyToOne(transform, value, seed));
    return py::tuple(results);
  }
  Table<Column> table;
  for (const py::handle value : values) table.columns.push_back(Unwrap(RowOf(value)));
  const RowId id{};
  Check(WithoutGil([&] {
          return joint->ApplyToAll({{&id, 1}, seed}, &table);
        }).At(transform.Describe()));
  for (const Column& column : table.columns) results.append(ColumnExporter(column).Value(0));
  return py::tuple(results);
}

Result<TransformPtr> PadTo(Shape shape, const py::object& value, bool truncate) {
  std::optional<Column> fill;
  if (!value.is_none()) {
    RT_ASSIGN(fill, RowOf(value));
  }
  return transforms::PadTo(std::move(shape), std::move(fill), truncate);
}

using Bound = std::optional<int64_t>;

Result<TransformPtr> Slice(const std::vector<std::tuple<Bound, Bound, int64_t, bool>>& slices) {
  std::vector<transforms::Range> ranges;
  ranges.reserve(slices.size());
  for (const auto& [start, stop, step, single] : slices)
    ranges.push_back({start, stop, step, single});
  return transforms::Slice(std::move(ranges));
}

}  // namespace

std::vector<TransformPtr> NativeTransforms(const py::list& transforms) {
  std::vector<TransformPtr> natives;
  for (const py::handle transform : transforms) {
    natives.push_back(transform.attr("_native").cast<TransformPtr>());
  }
  return natives;
}

void BindTransforms(py::module_& module) {
  py::classh<Transform>(module, "Transform")
      .def("describe", &Transform::Describe)
      .def("identify", &Transform::Identify)
      .def("random", &Transform::random)
      .def("apply", ApplyToSeveral);
  module.def("bucketize", [](const std::vector<transforms::Boundary>& boundaries) {
    return transforms::Bucketize(boundaries);
  });
  module.def("cast", transforms::Cast);
  module.def("decode_raw", transforms::DecodeRaw);
  module.def("hash", transforms::Hash);
  module.def("one_hot", transforms::OneHot);
  module.def("pad_to", PadTo);
  module.def("reshape", transforms::Reshape);
  module.def("slice", Slice);
}

}  // namespace rowtree::python
