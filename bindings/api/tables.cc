#include "bindings/callbacks/encoding.h"
#include "bindings/callbacks/files.h"
#include "bindings/convert/value.h"
#include "bindings/module.h"
#include "rowtree/consumers/save_to_disk.h"
#include "rowtree/formats/text/csv_cell.h"
#include "rowtree/formats/text/delimited_writer.h"
#include "rowtree/formats/text/number_text.h"
#include "rowtree/sources/decode_cells.h"
#include "rowtree/sources/delimited_source.h"
#include "rowtree/transforms/text/cells.h"

namespace rowtree::python {
namespace {

std::optional<Column> FillOf(const py::handle& value) {
  if (value.is_none()) return std::nullopt;
  return Unwrap(RowOf(value));
}

// Of a rowtree._tables.schema.Cell.
CellType CellTypeOf(const py::handle& cell) {
  CellType type{{cell.attr("dtype").cast<DType>(), cell.attr("shape").cast<Shape>()},
                cell.attr("base64").cast<bool>()};
  if (const std::optional<Column> fill = FillOf(cell.attr("fill"))) Check(SetFill(*fill, &type));
  return type;
}

Table<CellType> CellTypesOf(const py::dict& cells) {
  Table<CellType> types{py::list(cells).cast<Names>(), {}};
  for (const auto& [name, cell] : cells) types.columns.push_back(CellTypeOf(cell));
  return types;
}

// Of a rowtree._formats.text_sample.Marks.
delimited::Dialect DialectOf(const py::handle& marks) {
  return {marks.attr("delimiter").cast<char>(), marks.attr("quoted").cast<bool>(),
          marks.attr("lone_cr").cast<bool>()};
}

// Of a rowtree._formats.text_sample.Layout.
FileLayout LayoutOf(const py::handle& given) {
  FileLayout layout;
  static_cast<delimited::Dialect&>(layout) = DialectOf(given.attr("marks"));
  const auto read = [&]<typename T>(const char* name, T* field) {
    *field = given.attr(name).cast<T>();
  };
  read("start", &layout.start);
  read("width", &layout.width);
  read("cells", &layout.cells);
  read("spare", &layout.spare);
  read("decimal", &layout.decimal);
  read("numbers", &layout.numbers);
  read("longest_row", &layout.longest_row);
  read("needs_quotes", &layout.needs_quotes);
  read("trusts_quotes", &layout.trusts_quotes);
  layout.empty_rows = static_cast<delimited::EmptyRows>(given.attr("empty_rows").cast<int>());
  return layout;
}

Result<py::bytes> TextHead(const py::object& path, const std::string& encoding, size_t size) {
  RT_ASSIGN(const FilePtr file, FindFile(path));
  RT_ASSIGN(const std::string head,
            WithoutGil([&] { return ReadTextHead(*file, EncodingNamed(encoding), size); }));
  return py::bytes(head);
}

// Calls `see(cells, start, end, sound)` on the rows of `text` from `start` that are not blank,
// until it returns false. A row is sound if its quotes are right. Returns where the last row ends.
size_t ForEachRow(std::string_view text, size_t start, bool whole, const py::handle& marks,
                  const auto& see) {
  const delimited::Dialect dialect = DialectOf(marks);
  const auto is_blank = [](std::string_view cell) { return TrimSpaces(cell).empty(); };
  delimited::Splitter splitter;
  for (bool more = true; more;) {
    const size_t size = MeasureRow(text.substr(start), dialect, whole);
    if (size == text.npos) break;
    splitter.Clear();
    const bool sound = splitter.Split(text.substr(start, size), dialect).ok();
    more = std::ranges::all_of(splitter.cells(), is_blank) ||
           see(splitter.cells(), start, start + size, sound);
    start += size;
  }
  return start;
}

py::list SplitRows(std::string_view text, size_t start, bool whole, const py::object& marks,
                   size_t most) {
  py::list rows;
  ForEachRow(text, start, whole, marks, [&](auto cells, size_t begin, size_t end, bool sound) {
    py::list row;
    for (const std::string_view cell : cells) row.append(py::bytes(cell));
    rows.append(py::make_tuple(row, begin, end, sound));
    return rows.size() < most;
  });
  return rows;
}

// Returns the cells at each of `indices` in the sound rows of `width` cells, and where those end.
py::tuple SplitColumns(std::string_view text, size_t start, bool whole, const py::object& marks,
                       size_t width, const std::vector<size_t>& indices) {
  std::vector<py::list> columns(indices.size());
  const size_t end =
      ForEachRow(text, start, whole, marks, [&](auto cells, size_t, size_t, bool sound) {
        for (size_t i = 0; sound && cells.size() == width && i < indices.size(); ++i) {
          columns[i].append(py::bytes(indices[i] < width ? cells[indices[i]] : ""));
        }
        return true;
      });
  return py::make_tuple(columns, end);
}

// A missing number fits, so that fill_null has no say in the layout of a file.
bool CellFits(std::string_view text, const py::object& cell) {
  CellType type = CellTypeOf(cell);
  if (!IsText(type.dtype)) Check(SetFill(NumberScalar(DType::kInt64, int64_t{0}), &type));
  return CellDecoder(type, 0).Add(text).ok();
}

// `given` is a rowtree._formats.text_sample.TextTable.
Result<NodePtr> ReadTextTable(const py::object& given, const py::object& fill_null,
                              const OnError& on_error, const py::object& rules) {
  const py::object source = CallMethod(given, "under", rules);
  DelimitedTable table;
  for (const py::handle file : source.attr("files")) {
    RT_ASSIGN(table.files.emplace_back(), FindFile(file.attr("path")));
  }
  table.encoding = EncodingNamed(source.attr("stated").attr("encoding").cast<std::string>());
  table.find_layout = [kept = Share(source)](size_t file) {
    return WithGil([&]() -> Result<FileLayout> {
      return LayoutOf(CallMethod(kept.get(), "layout", py::int_(file)));
    });
  };
  table.columns = CellTypesOf(source.attr("cells"));
  for (const CellType& type : table.columns.columns) RT_TRY(CheckCellType(type));
  table.has_schema = source.attr("has_schema").cast<bool>();
  RT_ASSIGN(table.stated, Names::Make(py::list(source.attr("types")).cast<NameList>()));
  RT_ASSIGN(table.fills, FillsOf(fill_null, SchemaOf(table.columns)));
  table.on_error = on_error;
  table.options = source.attr("options").cast<std::string>();
  return WithoutGil([&] { return ReadDelimited(std::move(table)); });
}

}  // namespace

void BindTables(py::module_& module) {
  module.def("parse_numbers", [](DType dtype, Shape shape, const py::object& fill) {
    return transforms::ParseNumbers(dtype, std::move(shape), FillOf(fill));
  });
  module.def("decode_base64", [](DType dtype, Shape shape, const py::object& fill) {
    return transforms::DecodeBase64(dtype, std::move(shape), FillOf(fill));
  });
  module.def("encode_cells", transforms::EncodeCells);

  module.def("check_cell", [](const py::object& cell) { return CheckCellType(CellTypeOf(cell)); });
  module.def("cell_fits", CellFits);
  module.def("check_dtype", [](DType /*dtype*/) {});
  module.def("guess_dtype", [](const std::vector<std::string_view>& cells, char decimal) {
    return GuessDType(cells, decimal);
  });
  module.def("text_head", TextHead);
  module.def("split_rows", SplitRows);
  module.def("split_columns", SplitColumns);
  module.def("read_text_table", ReadTextTable);
  module.def("decode_cells", [](NodePtr input, const py::dict& cells, std::string table,
                                int64_t first_row, const OnError& on_error) {
    return DecodeCells(std::move(input), CellTypesOf(cells), std::move(table), first_row, on_error);
  });

  module.def("table_saver", [](std::string path, bool commas, bool overwrite) {
    return std::make_unique<SaveToDisk>(std::move(path), 1, "csv", overwrite,
                                        DelimitedFormat(commas));
  });
}

}  // namespace rowtree::python
