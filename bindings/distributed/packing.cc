#include "bindings/distributed/packing.h"

#include "bindings/callbacks/files.h"
#include "rowtree/formats/arrow/object_type.h"

namespace rowtree::python {
namespace {

template <typename T>
py::object PackArray(ArrayBuilder<T> values) {
  return PackBytes(std::move(values).Finish().AsBytes());
}

// The dtype, the rank, one shape or that of each row, the elements, where each text starts, and
// the two masks of nulls.
py::tuple PackColumn(const Column& column) {
  ArrayBuilder<int64_t> shapes;
  for (int64_t row = 0; row < (column.ragged() ? column.size() : 1); ++row) {
    shapes.Append(column.shape(row));
  }
  ArrayBuilder<int64_t> starts;
  if (IsVariable(column.dtype())) {
    for (int64_t i = column.start(0); i <= column.start(column.size()); ++i) {
      starts.Append(column.address(i) - column.data());
    }
  }
  const Array<char>& memory = column.memory();
  const Array<char> elements =
      memory.Slice(column.data() - memory.data(), std::ssize(column.bytes(0, column.size())));
  Array<char> nulls = column.null_elements();
  if (nulls.size() > 0) nulls = nulls.Slice(column.start(0), column.elements(0, column.size()));
  return py::make_tuple(column.dtype(), column.rank(), PackArray(std::move(shapes)),
                        PackBytes(elements), PackArray(std::move(starts)), PackBytes(nulls),
                        PackBytes(column.null_arrays()));
}

Column UnpackColumn(const py::tuple& packed, int64_t rows) {
  const auto dtype = packed[0].cast<DType>();
  const auto rank = packed[1].cast<int64_t>();
  const auto shapes = UnpackArray<int64_t>(packed[2]);
  const auto elements = UnpackArray<char>(packed[3]);
  const Column flat = IsVariable(dtype)
                          ? Column(dtype, elements, UnpackArray<int64_t>(packed[4]))
                          : Column(dtype, elements.size() / ItemSize(dtype), {}, elements);
  Column column = shapes.size() == rank ? flat.Reshaped(rows, {shapes.begin(), shapes.end()})
                                        : flat.Reshaped(rows, rank, shapes);
  column.SetNulls(UnpackArray<char>(packed[5]), UnpackArray<char>(packed[6]));
  return column;
}

}  // namespace

py::object PackBytes(Array<char> bytes) {
  if (bytes.size() == 0) return py::bytes();
  return py::module_::import("numpy").attr("frombuffer")(SharedBytes{std::move(bytes)}, "uint8");
}

py::object PackSchema(const std::optional<Schema>& schema) {
  if (!schema) return py::none();
  py::list packed;
  for (size_t index = 0; index < schema->columns.size(); ++index) {
    const std::optional<ValueType>& type = schema->columns[index];
    packed.append(
        py::make_tuple(schema->names[index], type ? py::cast(type->dtype) : py::none(),
                       type ? type->shape : Shape(),
                       type && type->declared ? std::optional(*type->declared) : std::nullopt));
  }
  return packed;
}

std::optional<Schema> UnpackSchema(const py::handle& packed) {
  if (packed.is_none()) return std::nullopt;
  NameList names;
  Schema schema;
  for (const py::handle column : packed) {
    auto [name, dtype, shape, declared] = column.cast<
        std::tuple<std::string, std::optional<DType>, Shape, std::optional<ObjectType>>>();
    names.push_back(std::move(name));
    schema.columns.push_back(dtype ? std::optional(ValueType{*dtype, shape}) : std::nullopt);
    if (declared) schema.columns.back()->declared = std::make_shared<ObjectType>(*declared);
  }
  schema.names = Unwrap(Names::Make(std::move(names)));
  return schema;
}

py::list PackSkipped(const std::vector<SkippedRow>& skipped_rows) {
  py::list packed;
  for (const SkippedRow& skipped_row : skipped_rows) {
    packed.append(py::make_tuple(py::bytes(skipped_row.what), skipped_row.limit->most,
                                 skipped_row.limit->step, skipped_row.row, skipped_row.spans_rows));
  }
  return packed;
}

py::list PackRows(const Rows& rows) {
  py::list packed;
  for (const Chunk& chunk : rows.chunks()) {
    py::list columns;
    for (const Column& column : chunk.columns) columns.append(PackColumn(column));
    py::object skipped_rows = py::none();
    if (chunk.skipped_rows)
      skipped_rows =
          py::make_tuple(PackSkipped(chunk.skipped_rows->list), chunk.skipped_rows->gaps);
    packed.append(py::make_tuple(chunk.names.list(), columns, PackBytes(chunk.ids.AsBytes()),
                                 skipped_rows, chunk.hole));
  }
  return packed;
}

std::vector<SkippedRow> Unpacker::UnpackSkipped(const py::handle& packed) {
  std::vector<SkippedRow> skipped_rows;
  for (const py::handle skipped_row : packed) {
    auto [what, most, step, row, spans_rows] =
        skipped_row
            .cast<std::tuple<std::string, int64_t, int64_t, std::optional<uint64_t>, bool>>();
    OnError& limit = limits_[{most, step}];
    if (!limit) limit = SkipAtMost(most, step);
    skipped_rows.push_back({std::move(what), limit, row, spans_rows});
  }
  return skipped_rows;
}

Rows Unpacker::UnpackRows(const py::handle& packed) {
  Rows rows;
  for (const py::handle item : packed) {
    const auto fields = item.cast<py::tuple>();
    Chunk chunk{{fields[0].cast<Names>(), {}}, UnpackArray<RowId>(fields[2])};
    for (const py::handle column : fields[1]) {
      chunk.columns.push_back(UnpackColumn(column.cast<py::tuple>(), chunk.size()));
    }
    if (!fields[3].is_none()) {
      const auto [list, gaps] = fields[3].cast<std::pair<py::object, std::vector<int64_t>>>();
      chunk.skipped_rows = std::make_shared<SkippedRows>(SkippedRows{UnpackSkipped(list), gaps});
    }
    chunk.hole = fields[4].cast<bool>();
    rows.Append(std::move(chunk));
  }
  return rows;
}

}  // namespace rowtree::python
