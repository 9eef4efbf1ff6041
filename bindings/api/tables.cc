#include "bindings/callbacks/encoding.h"
#include "bindings/callbacks/files.h"
#include "bindings/convert/value.h"
#include "bindings/module.h"
#include "rowtree/consumers/save_to_disk.h"
#include "rowtree/formats/corruption.h"
#include "rowtree/formats/text/csv_cell.h"
#include "rowtree/formats/text/delimited_writer.h"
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

delimited::Dialect DialectOf(const py::handle& marks) {
  return {marks.attr("delimiter").cast<char>(), marks.attr("newline").cast<char>(),
          marks.attr("quoted").cast<bool>()};
}

Result<py::bytes> TextHead(const py::object& path, const std::string& encoding, size_t size) {
  RT_ASSIGN(const FilePtr file, FindFile(path));
  RT_ASSIGN(const std::string head,
            WithoutGil([&] { return ReadTextHead(*file, EncodingNamed(encoding), size); }));
  return py::bytes(head);
}

// The text of a file, as UTF-8.
class TextStream {
 public:
  TextStream(const py::object& path, const std::string& encoding)
      : file_(Unwrap(FindFile(path))),
        window_(Unwrap(WithoutGil([&] { return OpenText(*file_, EncodingNamed(encoding)); }))) {}

  // Gives less than `size` only at the end, or before damage, which the next call raises.
  py::bytes Read(size_t size) {
    if (failure_.ok()) failure_ = WithoutGil([&] { return window_.Widen(size); });
    const std::string_view text = window_.bytes().substr(0, size);
    if (text.empty() || failure_.code() != Status::Code::kDataError)
      Check(InFile(failure_, *file_));
    window_.Advance(text.size());
    return text;
  }

 private:
  FilePtr file_;
  ByteWindow window_;
  Status failure_;
};

// Where the row at `start` ends, or -1, and its cells, or None if its quotes are wrong.
py::tuple SplitRow(std::string_view text, size_t start, const py::object& marks) {
  const delimited::Dialect dialect = DialectOf(marks);
  const size_t end = delimited::FindRowEnd(text.substr(start), dialect);
  if (end == text.npos) return py::make_tuple(-1, py::none());
  delimited::Splitter splitter;
  if (!splitter.Split(text.substr(start, end), dialect).ok()) {
    return py::make_tuple(start + end + 1, py::none());
  }
  py::list cells;
  for (size_t i = 0; i < splitter.size(); ++i) cells.append(py::bytes(splitter.Cell(i)));
  return py::make_tuple(start + end + 1, cells);
}

// A missing number fits, so that fill_null has no say in the layout of a file.
bool CellFits(std::string_view text, const py::object& cell) {
  CellType type = CellTypeOf(cell);
  if (!IsText(type.dtype)) Check(SetFill(NumberScalar(DType::kInt64, int64_t{0}), &type));
  return CellDecoder(type, 0).Add(text).ok();
}

// `table` is a rowtree._tables.layout.TextTable.
Result<NodePtr> ReadTextTable(const py::object& table, const OnError& on_error) {
  std::vector<DelimitedFile> files;
  for (const py::handle layout : table.attr("layouts")) {
    RT_ASSIGN(FilePtr file, FindFile(layout.attr("path")));
    files.push_back(
        {std::move(file),
         {DialectOf(layout.attr("marks")), layout.attr("start").cast<int64_t>(),
          layout.attr("width").cast<size_t>(), layout.attr("terminated").cast<bool>(),
          layout.attr("empty_rows").cast<bool>(), layout.attr("decimal_comma").cast<bool>()},
         layout.attr("places").cast<std::vector<size_t>>()});
  }
  const Table<CellType> types = CellTypesOf(table.attr("cells"));
  const lines::Encoding encoding = EncodingNamed(table.attr("encoding").cast<std::string>());
  const auto options = table.attr("options").cast<std::string>();
  return WithoutGil(
      [&] { return ReadDelimited(std::move(files), types, encoding, on_error, options); });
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
  module.def("find_whole_rows", [](std::string_view lines, char delimiter) {
    const delimited::WholeRows rows = delimited::FindWholeRows(lines, delimiter);
    return std::tuple(rows.end, rows.stray_quote, rows.quote);
  });
  module.def("text_head", TextHead);
  py::class_<TextStream>(module, "TextStream")
      .def(py::init<const py::object&, const std::string&>())
      .def("read", &TextStream::Read);
  module.def("split_row", SplitRow);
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
