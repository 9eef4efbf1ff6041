// Converts what users' functions return into rows. Everything here needs the GIL.
#pragma once

#include "bindings/convert/value.h"
#include "rowtree/data/chunk.h"
#include "rowtree/data/job_budget.h"

namespace rowtree::python {

// Says which Python objects are accepted as a row. A dict is. With `names`, so is a tuple of one
// value for each name, or a bare value if there is one name. A map's bare value may be a dict too,
// unless that name is its only key.
struct RowFormat {
  std::optional<Names> names;
  bool from_source = false;  // If true, a list is accepted in place of a tuple.
};

// Copies each value as it is added, so a function may reuse its buffers.
class RowCollector {
 public:
  // Appends rows to `out` at `Flush`, and whenever their layout changes. Both arguments must
  // outlive the collector.
  RowCollector(const RowFormat& form, Rows* out);

  Status Add(const py::handle& item, RowId id);
  // Appends one row for each id. Each value of `item` holds all the rows along its first dimension.
  Status AddBatch(const py::handle& item, const Array<RowId>& ids);
  void Flush();

  // Returns the size of all the rows added so far, flushed or not.
  int64_t ByteSize();

 private:
  // Sets `fields_`, in the order of `names_`.
  Status Unpack(const py::handle& item);
  bool IsOneValue(const py::handle& mapping) const;
  Status UnpackDict(const py::handle& dict);
  bool FindFields(const py::handle& dict);
  bool FindFieldsInOrder(const py::handle& dict);
  void SetNames(Names names);
  bool FitsBuilders() const;

  const RowFormat& form_;
  Rows* out_;
  OutputMeter flushed_;
  Names names_;
  std::vector<py::object> keys_;
  std::vector<py::object> fields_;
  std::vector<Value> values_;
  std::vector<ColumnBuilder> builders_;
  ArrayBuilder<RowId> ids_;
};

}  // namespace rowtree::python
