// What rowtree._formats.parquet_lists calls.
#include "bindings/callbacks/files.h"
#include "bindings/convert/arrow_capsule.h"
#include "bindings/module.h"
#include "rowtree/formats/arrow/export.h"
#include "rowtree/formats/parquet/lists.h"

namespace rowtree::python {
namespace {

parquet::ListReader OpenLists(const py::object& path, std::pair<int64_t, int64_t> place,
                              const std::optional<std::string>& codec, const std::string& dtype,
                              int64_t levels, std::pair<bool, bool> optional) {
  FilePtr file = Unwrap(FindFile(path));
  const int64_t start = std::clamp<int64_t>(place.first, 0, file->size());
  parquet::ListChunk chunk{
      .range = {start, start + std::clamp<int64_t>(place.second, 0, file->size() - start)},
      .dtype = Unwrap(ParseDType(dtype)),
      .levels = levels,
      .lists_optional = optional.first,
      .values_optional = optional.second};
  if (codec)
    chunk.codec = codec == "snappy" ? Codec::kSnappy
                  : codec == "zstd" ? Codec::kZstd
                                    : Codec::kDeflate;
  return {std::move(file), chunk};
}

// Returns the capsules of a record batch with one column, or None.
py::object ReadLists(parquet::ListReader& reader, int64_t rows) {
  const std::optional<Column> lists =
      Unwrap(WithoutGil([&]() -> Result<std::optional<Column>> { return reader.Read(rows); }));
  if (!lists) return py::none();
  const arrow::RowType type =
      arrow::RowTypeOf({Unwrap(Names::Make({"lists"})), {ValueType{lists->dtype(), {kVaries}}}});
  std::vector<arrow::ArrayExporter> columns;
  columns.emplace_back(type.columns[0]).AddRows(*lists);
  return py::make_tuple(
      ToCapsule(Unwrap(arrow::ExportSchema(type))),
      ToCapsule(Unwrap(arrow::ExportBatch(type.names, std::move(columns), rows))));
}

// On a damaged footer, these calls let a C++ exception out of pyarrow. It would end the process if
// it went on through the interpreter, so they must be made from here.
py::object ColumnChunk(const py::object& row_group, int64_t leaf) {
  try {
    py::object chunk = row_group.attr("column")(leaf);
    for (const char* const name : {"compression", "is_stats_set"}) py::getattr(chunk, name);
    return chunk;
  } catch (const py::error_already_set&) {
    throw;
  } catch (const std::exception&) {
    return py::none();
  }
}

}  // namespace

void BindParquet(py::module_& module) {
  py::class_<parquet::ListReader>(module, "ParquetLists")
      .def(py::init(&OpenLists))
      .def("read", ReadLists);
  module.def("parquet_column_chunk", ColumnChunk);
}

}  // namespace rowtree::python
