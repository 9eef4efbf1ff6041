// rowtree._formats.arrow.ArrowSource behind the engine's ArrowTable.
#include "bindings/callbacks/files.h"
#include "bindings/callbacks/functions.h"
#include "bindings/convert/arrow_capsule.h"
#include "bindings/convert/value.h"
#include "bindings/module.h"
#include "rowtree/sources/arrow_source.h"

namespace rowtree::python {
namespace {

using arrow::Owned;

Result<Owned<arrow::CStream>> StreamOf(const py::handle& object) {
  return FromCapsule<arrow::CStream>(CallMethod(object, "__arrow_c_stream__"));
}

class PythonPartReader : public ArrowTable::PartReader {
 public:
  explicit PythonPartReader(py::object parts) : parts_(std::move(parts)) {}

  // A generator's `finally` blocks belong on the thread that ran the rest.
  ~PythonPartReader() override {
    const GilHolder gil;
    Unwindless([&] { Py_DECREF(parts_.release().ptr()); });
  }

  Result<ArrowTable::Part> Next() override {
    return WithGil([&]() -> Result<ArrowTable::Part> {
      ArrowTable::Part part;
      while (!part.stream && part.gap.rows == 0) {
        const py::object item = NextItem(parts_);
        if (!item) break;
        if (py::isinstance<py::str>(item)) {
          part.name = MessageOf(item);
        } else if (py::isinstance(item, gap_type_)) {
          part.gap = {MessageOf(item.attr("why")), item.attr("rows").cast<int64_t>()};
        } else {
          RT_ASSIGN(part.stream, StreamOf(item));
        }
      }
      return part;
    });
  }

 private:
  py::object parts_;
  py::handle gap_type_ =
      py::module_::import("rowtree._formats.arrow").attr("Gap");  // Its module keeps it.
};

class PythonTable : public ArrowTable {
 public:
  explicit PythonTable(const py::object& code)
      : code_(code),
        identity_(code.attr("target").attr("identity").cast<std::string>()),
        fresh_(code.attr("target").attr("fresh").cast<bool>()),
        sliced_(code.attr("target").attr("sliced").cast<bool>()) {}

  std::string name() const override { return code_.name(); }
  std::string identity() const override { return identity_; }
  bool fresh() const override { return fresh_; }
  bool sliced() const override { return sliced_; }

  Result<std::unique_ptr<PartReader>> Open(const NameList& fields, Purpose purpose) const override {
    return WithGil([&]() -> Result<std::unique_ptr<PartReader>> {
      RT_ASSIGN(const py::object source, code_.Target());
      const py::object parts = CallMethod(source, "open", py::cast(fields), PurposeName(purpose));
      return std::make_unique<PythonPartReader>(Own(PyObject_GetIter(parts.ptr())));
    });
  }

  Result<std::optional<int64_t>> Size() const override {
    return WithGil([&]() -> Result<std::optional<int64_t>> {
      RT_ASSIGN(const py::object source, code_.Target());
      return CallMethod(source, "size").cast<std::optional<int64_t>>();
    });
  }

  Result<Files> FindFiles() const override {
    return WithGil([&]() -> Result<Files> {
      RT_ASSIGN(const py::object source, code_.Target());
      return python::FindFiles(CallMethod(source, "paths"));
    });
  }

 private:
  WeakCode code_;
  std::string identity_;
  bool fresh_;
  bool sliced_;
};

Result<Owned<arrow::CSchema>> SchemaOf(const py::object& object) {
  if (py::hasattr(object, "__arrow_c_schema__")) {
    return FromCapsule<arrow::CSchema>(CallMethod(object, "__arrow_c_schema__"));
  }
  RT_ASSIGN(Owned<arrow::CStream> opened, StreamOf(object));
  return WithoutGil([&] {
    Owned<arrow::CStream> stream = std::move(opened);
    return SchemaOfStream(stream.get());
  });
}

Result<NodePtr> FromSource(const py::object& code, const std::optional<NameList>& columns,
                           const py::object& fill_null, const OnError& on_error) {
  RT_ASSIGN(const Owned<arrow::CSchema> schema, SchemaOf(code.attr("target").attr("schema")));
  RT_ASSIGN(const std::vector<arrow::Field> fields, arrow::SelectFields(*schema, columns));
  NameList names;
  Schema declared;
  for (const arrow::Field& field : fields) {
    names.push_back(field.name);
    declared.columns.emplace_back(field.type);
  }
  RT_ASSIGN(declared.names, Names::Make(std::move(names)));
  RT_ASSIGN(const Fills fills, FillsOf(fill_null, declared));
  return FromArrow(std::make_shared<PythonTable>(code), fields, fills, on_error);
}

}  // namespace

void BindArrowImport(py::module_& module) {
  module.def("from_arrow", [](const py::object& code, const std::optional<NameList>& columns,
                              const py::object& fill_null, const OnError& on_error) {
    Result<NodePtr> node = FromSource(code, columns, fill_null, on_error);
    Check(node.status().InStep(code.attr("name").cast<std::string>()));
    return node;
  });
}

}  // namespace rowtree::python
