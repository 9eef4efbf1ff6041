#include "bindings/convert/row_collector.h"

#include "bindings/convert/to_python.h"

namespace rowtree::python {

RowCollector::RowCollector(const RowFormat& form, Rows* out)
    : form_(form), out_(out), flushed_(out) {
  if (form.names) SetNames(*form.names);
}

void RowCollector::SetNames(Names names) {
  Flush();
  names_ = std::move(names);
  keys_ = InternedKeys(names_);
  fields_.resize(keys_.size());
  values_.resize(keys_.size());
}

bool RowCollector::IsOneValue(const py::handle& mapping) const {
  return form_.names && !form_.from_source && keys_.size() == 1 &&
         !(py::len(mapping) == 1 && mapping.contains(keys_[0]));
}

Status RowCollector::Unpack(const py::handle& item) {
  if (IsMapping(item) && !IsOneValue(item)) {
    return UnpackDict(py::dict(py::reinterpret_borrow<py::object>(item)));
  }
  if (!form_.names) {
    return Status::Unsupported("it gave ", KindOf(item), " for a row: give a dict",
                               form_.from_source ? ", or name the values with columns=" : "");
  }
  const bool is_sequence = PyTuple_Check(item.ptr()) ||
                           (form_.from_source && names_.size() > 1 && PyList_Check(item.ptr()));
  const size_t count = is_sequence ? Py_SIZE(item.ptr()) : 1;
  if (count != names_.size()) {
    return Status::Invalid("it gave ", count, count == 1 ? " value" : " values",
                           " for the columns ", NamesText(names_.list()),
                           ": give a tuple with one for each");
  }
  for (size_t i = 0; i < count; ++i) {
    fields_[i] = py::reinterpret_borrow<py::object>(
        is_sequence ? PySequence_Fast_GET_ITEM(item.ptr(), i) : item.ptr());
  }
  return {};
}

bool RowCollector::FindFields(const py::handle& dict) {
  for (size_t i = 0; i < keys_.size(); ++i) {
    fields_[i] = py::reinterpret_borrow<py::object>(PyDict_GetItem(dict.ptr(), keys_[i].ptr()));
    if (!fields_[i]) return false;
  }
  return true;
}

// The keys must match in order too. If a row took the column order of the row before it, the result
// would depend on where a job starts.
bool RowCollector::FindFieldsInOrder(const py::handle& dict) {
  if (std::cmp_not_equal(PyDict_GET_SIZE(dict.ptr()), keys_.size())) return false;
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  Py_ssize_t position = 0;
  for (size_t i = 0; PyDict_Next(dict.ptr(), &position, &key, &value) != 0; ++i) {
    PyObject* const known = keys_[i].ptr();
    if (key != known && (!PyUnicode_Check(key) || PyUnicode_Compare(key, known) != 0)) return false;
    fields_[i] = py::reinterpret_borrow<py::object>(value);
  }
  return true;
}

Status RowCollector::UnpackDict(const py::handle& dict) {
  if (PyDict_GET_SIZE(dict.ptr()) == 0) {
    return Status::Invalid("it gave an empty dict: a row needs at least one column");
  }
  if (form_.names ? FindFields(dict) : FindFieldsInOrder(dict)) return {};

  NameList found;
  for (const py::handle key : dict) {
    if (!PyUnicode_Check(key.ptr())) {
      return Status::Unsupported("a column's name must be a str, not ",
                                 py::repr(key).cast<std::string>());
    }
    found.push_back(key.cast<std::string>());
  }
  if (!form_.names) {
    RT_ASSIGN(Names names, Names::Make(found));
    SetNames(std::move(names));
    if (FindFields(dict)) return {};
  }
  return Status::Invalid("it gave the columns ", NamesText(found), ": give ",
                         NamesText(names_.list()));
}

bool RowCollector::FitsBuilders() const {
  return std::ranges::equal(
      values_, builders_, [](const Value& value, const ColumnBuilder& builder) {
        return value.dtype() == builder.dtype() && value.shape().size() == builder.rank();
      });
}

Status RowCollector::Add(const py::handle& item, RowId id) {
  RT_TRY(Unpack(item));
  for (size_t i = 0; i < values_.size(); ++i) {
    const Status status = Catching([&] { return values_[i].Read(fields_[i]); });
    if (!status.ok()) return status.At("column ", Quote(names_[i]));
  }
  if (!FitsBuilders()) {
    Flush();
    for (const Value& value : values_) builders_.emplace_back(value.dtype(), value.shape().size());
  }
  for (size_t i = 0; i < values_.size(); ++i) values_[i].AppendTo(&builders_[i]);
  ids_.Append(id);
  return {};
}

Status RowCollector::AddBatch(const py::handle& item, const Array<RowId>& ids) {
  RT_TRY(Unpack(item));
  Chunk chunk{{names_, {}}, ids};
  for (size_t i = 0; i < fields_.size(); ++i) {
    Result<Column> column = Catching([&] { return RowsOf(fields_[i], /*share=*/false); });
    if (column.ok() && column->size() != ids.size()) {
      column = Status::Invalid("it gave ", column->size(), " rows for ", ids.size(),
                               ": a batched map returns as many as it gets");
    }
    RT_TRY(column.status().At("column ", Quote(names_[i])));
    chunk.columns.push_back(std::move(*column));
  }
  out_->Append(std::move(chunk));
  return {};
}

void RowCollector::Flush() {
  if (ids_.size() == 0) return;
  Chunk chunk{{names_, {}}, std::exchange(ids_, {}).Finish()};
  for (ColumnBuilder& builder : builders_) chunk.columns.push_back(std::move(builder).Finish());
  builders_.clear();
  out_->Append(std::move(chunk));
}

int64_t RowCollector::ByteSize() {
  int64_t bytes = flushed_.ByteSize();
  for (const ColumnBuilder& builder : builders_) bytes += builder.ByteSize();
  return bytes;
}

}  // namespace rowtree::python
