#include "bindings/api/trace.h"

#include "bindings/module.h"
#include "rowtree/data/lineage.h"

namespace rowtree::python {

py::object TraceOf(const std::optional<Origins>& origins) {
  if (!origins) return py::none();
  py::list batch;
  for (std::vector<TracedRecord>& records : TraceBatch(OriginOf(*origins, 0))) {
    py::list row;
    for (TracedRecord& record : records) row.append(py::cast(std::move(record)));
    batch.append(row);
  }
  return batch;
}

void BindTrace(py::module_& module) {
  py::class_<TracedRecord>(module, "Record")
      .def("locate",
           [](const TracedRecord& record) {
             const Location found = record.locator->Locate(record.ref);
             const py::object file = found.file ? py::object(py::bytes(*found.file)) : py::none();
             return py::make_tuple(file, found.offset, found.record);
           })
      .def("count", [](const TracedRecord& record) {
        return Unwrap(WithoutGil([&] { return record.locator->CountRecord(record.ref); }));
      });
}

}  // namespace rowtree::python
