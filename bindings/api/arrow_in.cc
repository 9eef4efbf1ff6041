// rowtree._formats.arrow.ArrowSource behind the engine's ArrowTable.
#include "bindings/callbacks/files.h"
#include "bindings/callbacks/functions.h"
#include "bindings/convert/arrow_capsule.h"
#include "bindings/convert/value.h"
#include "bindings/module.h"
#include "rowtree/sources/arrow/source.h"

namespace rowtree::python {
namespace {

using arrow::Owned;

Result<Owned<arrow::CStream>> StreamOf(const py::handle& object) {
  return FromCapsule<arrow::CStream>(CallMethod(object, "__arrow_c_stream__"));
}

// Returns a view of None or of a contiguous NumPy array of int64.
std::optional<Array<int64_t>> RowNumbersOf(const py::object& array) {
  if (array.is_none()) return std::nullopt;
  const py::buffer_info buffer = array.cast<py::buffer>().request();
  return Array<int64_t>({Share(array), static_cast<int64_t*>(buffer.ptr)}, buffer.size);
}

class PythonPartReader : public ArrowTable::PartReader {
 public:
  explicit PythonPartReader(const py::object& parts) : parts_(Own(PyObject_GetIter(parts.ptr()))) {}

  // A generator's `finally` blocks belong on the thread that ran the rest.
  ~PythonPartReader() override {
    const GilHolder gil;
    Unwindless([&] { Py_DECREF(parts_.release().ptr()); });
  }

  Result<ArrowTable::Part> Next() override {
    return WithGil([&]() -> Result<ArrowTable::Part> {
      ArrowTable::Part part;
      while (!part.stream && part.gap.rows == 0) {
        py::object item = NextItem(parts_);
        if (!item) break;
        if (py::isinstance<py::str>(item)) {
          part.name = MessageOf(item);
          continue;
        }
        if (py::isinstance(item, module_.attr("Gap"))) {
          part.gap = {MessageOf(item.attr("why")), item.attr("rows").cast<int64_t>()};
          continue;
        }
        if (py::isinstance(item, module_.attr("Batch"))) {
          part.first_row = item.attr("first_row").cast<std::optional<int64_t>>();
          part.row_bytes = item.attr("row_bytes").cast<int64_t>();
          part.kept = RowNumbersOf(item.attr("kept"));
          part.stored = item.attr("stored").cast<int64_t>();
          item = item.attr("rows");
        }
        RT_ASSIGN(part.stream, StreamOf(item));
      }
      return part;
    });
  }

 private:
  py::object parts_;
  py::handle module_ = py::module_::import("rowtree._formats.arrow");  // Python keeps it.
};

class PythonTable : public ArrowTable {
 public:
  PythonTable(const py::object& code, const py::object& source)
      : code_(code),
        identity_(source.attr("identity").cast<std::string>()),
        traits_{source.attr("fresh").cast<bool>(), source.attr("sliced").cast<bool>(),
                source.attr("indexed").cast<bool>(), source.attr("files_of_blocks").cast<size_t>(),
                RowNumbersOf(CallMethod(source, "selection"))} {}

  std::string name() const override { return code_.name(); }
  std::string identity() const override { return identity_; }
  const Traits& traits() const override { return traits_; }

  Result<Parts> Open(const NameList& fields, Purpose purpose) const override {
    return WithGil([&]() -> Result<Parts> {
      RT_ASSIGN(const py::object source, code_.Target());
      return std::make_unique<PythonPartReader>(
          CallMethod(source, "open", py::cast(fields), PurposeName(purpose)));
    });
  }

  Status ListBlocks(size_t first, size_t end, std::vector<ArrowBlock>* out) const override {
    return WithGil([&]() -> Status {
      RT_ASSIGN(const py::object source, code_.Target());
      const py::object files = CallMethod(source, "list_blocks", py::int_(first), py::int_(end));
      for (size_t index = first; const py::object listed = NextItem(files); ++index) {
        RT_ASSIGN(const FilePtr file, FindFile(listed[py::int_(0)]));
        for (const py::handle block : listed[py::int_(1)]) {
          const auto number = [&](const char* name) { return block.attr(name).cast<int64_t>(); };
          out->push_back({{file, number("offset"), number("size"), number("decoded_size"),
                           block.attr("rows").cast<std::optional<int64_t>>()},
                          index,
                          number("number"),
                          block.attr("first_row").cast<std::optional<int64_t>>()});
        }
      }
      return {};
    });
  }

  Result<Parts> OpenBlock(const ArrowBlock& block, const NameList& fields,
                          bool shuffled) const override {
    return WithGil([&]() -> Result<Parts> {
      RT_ASSIGN(const py::object source, code_.Target());
      return std::make_unique<PythonPartReader>(
          CallMethod(source, "read_block", py::int_(block.file_index), py::int_(block.number),
                     py::int_(block.decoded_size), py::cast(fields), py::bool_(shuffled)));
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
  Traits traits_;
};

Result<Owned<arrow::CSchema>> SchemaOf(const py::handle& object) {
  if (py::hasattr(object, "__arrow_c_schema__")) {
    return FromCapsule<arrow::CSchema>(CallMethod(object, "__arrow_c_schema__"));
  }
  RT_ASSIGN(Owned<arrow::CStream> opened, StreamOf(object));
  return WithoutGil([&] {
    Owned<arrow::CStream> stream = std::move(opened);
    return SchemaOfStream(stream.get());
  });
}

// The properties that the rows of a pipeline keep when they are cached, in a form that pickles.
using Lasting = std::tuple<bool, bool, bool, int, int64_t, bool, std::optional<py::dict>>;

Lasting LastingOf(const DatasetNode& node) {
  const Properties& rows = node.properties();
  std::optional<py::dict> classes;
  if (rows.classes) {
    classes.emplace();
    for (const auto& [name, label] : *rows.classes) (*classes)[py::bytes(name)] = label;
  }
  return {rows.sharded,     rows.duplicates, rows.labels_unstated,
          rows.batch_depth, rows.batch_size, rows.batch_sizes_differ,
          classes};
}

Properties Inheriting(const Lasting& lasting) {
  Properties rows;
  std::optional<py::dict> classes;
  std::tie(rows.sharded, rows.duplicates, rows.labels_unstated, rows.batch_depth, rows.batch_size,
           rows.batch_sizes_differ, classes) = lasting;
  if (classes) rows.classes = std::make_shared<ClassIndexing>(classes->cast<ClassIndexing>());
  return rows;
}

Result<NodePtr> FromSource(const py::object& code, const std::optional<NameList>& columns,
                           const py::object& fill_null, const OnError& on_error) {
  const py::object source = code.attr("target");
  StatedTypes types;
  for (const auto& [name, dtype] : source.attr("stated").cast<py::dict>()) {
    RT_ASSIGN(types[name.cast<std::string>()], ParseDType(dtype.cast<std::string>()));
  }
  std::vector<Owned<arrow::CSchema>> schemas;
  RT_ASSIGN(schemas.emplace_back(), SchemaOf(source.attr("schema")));
  ArrowInput input{.table = std::make_shared<PythonTable>(code, source),
                   .identity = ArrowIdentity::Of(*schemas[0], columns, types),
                   .on_error = on_error};
  if (const py::object lasting = source.attr("inherited"); !lasting.is_none()) {
    input.inherited = Inheriting(lasting.cast<Lasting>());
  }
  if (const auto all = source.attr("schemas").cast<py::tuple>(); !all.empty()) {
    schemas.clear();
    for (const py::handle schema : all) {
      RT_ASSIGN(schemas.emplace_back(), SchemaOf(schema));
    }
  }
  RT_ASSIGN(input.columns, ArrowColumns::Unify(schemas, columns, types));
  RT_ASSIGN(input.fills, FillsOf(fill_null, input.columns.schema()));
  return FromArrow(std::move(input));
}

}  // namespace

void BindArrowImport(py::module_& module) {
  module.def("lasting_properties", LastingOf);
  module.def("from_arrow", [](const py::object& code, const std::optional<NameList>& columns,
                              const py::object& fill_null, const OnError& on_error) {
    Result<NodePtr> node = FromSource(code, columns, fill_null, on_error);
    Check(node.status().InStep(code.attr("name").cast<std::string>()));
    return node;
  });
}

}  // namespace rowtree::python
