#include "rowtree/sources/delimited_decoder.h"

namespace rowtree {
namespace {

constexpr size_t kMostTileRows = 100;
constexpr size_t kMostTileCells = 1 << 16;
constexpr size_t kMostTileBytes = 64 << 10;

Status AddWithComma(std::string_view cell, CellDecoder* decoder) {
  if (cell.find('.') != cell.npos) {
    return Status::Invalid(Quote(cell.substr(0, 40)), " has a point, but the decimal mark is a ",
                           "comma: correct the cell, or pass ", Argument{"decimal", "'.'"});
  }
  std::string number(cell);
  if (std::ranges::count(cell, ',') == 1) number[cell.find(',')] = '.';
  return decoder->Add(number);
}

// Only a single float has a decimal mark, since commas separate the items of a list.
Status AddByType(std::string_view cell, const CellType& type, char decimal, CellDecoder* decoder) {
  const bool has_mark = IsFloat(type.dtype) && type.shape.empty() && !type.base64;
  const Status status =
      has_mark && decimal == ',' ? AddWithComma(cell, decoder) : decoder->Add(cell);
  if (status.ok()) return {};
  Message remedy;
  if (FindInvalidUtf8(cell) != cell.npos) {
    remedy = {", or pass the file's ", Argument{"encoding"}};
  } else if (has_mark && decimal != ',' && std::ranges::count(cell, ',') == 1) {
    remedy = {", or pass ", Argument{"decimal", "','"}};
  }
  return Status::DataError(status.details(), remedy);
}

}  // namespace

DelimitedDecoder::DelimitedDecoder(const DelimitedTable& table, const Names& wanted, int64_t rows)
    : table_(&table),
      names_(wanted),
      most_tile_rows_(std::clamp<size_t>(
          std::min<size_t>(rows, kMostTileCells / (wanted.size() + 1)), 1, kMostTileRows)),
      tile_(most_tile_rows_ * wanted.size()) {
  columns_.reserve(wanted.size());
  for (const std::string& name : names_.list()) {
    const size_t number = table.columns.names.IndexOf(name);
    const CellType& type = table.columns.columns[number];
    if (table.has_schema) {
      columns_.push_back({number, CellDecoder(type, rows)});
    } else {
      const CellForm form{.dtype = type.dtype, .stated = table.stated.contains(name)};
      columns_.push_back({number, CsvDecoder(name, form, table.fills.Covers(name), rows)});
    }
  }
}

Status DelimitedDecoder::Add(std::string_view row, const FileLayout& layout) {
  if (tile_rows_ == most_tile_rows_ || tile_bytes_ > kMostTileBytes || layout.decimal != decimal_) {
    RT_TRY(Flush());
    decimal_ = layout.decimal;
  }
  if (Status status = Split(row, layout); !status.ok()) {
    RT_TRY(Flush());
    return status;
  }
  const std::string_view* const cells = splitter_.cells().data();
  const size_t stride = most_tile_rows_;
  size_t to = tile_rows_++;
  for (const Wanted& column : columns_) {
    tile_[to] = cells[layout.cells[column.number]];
    to += stride;
  }
  tile_bytes_ += row.size();
  return {};
}

Status DelimitedDecoder::Split(std::string_view row, const FileLayout& layout) {
  RT_TRY(splitter_.SplitRow(row, layout));
  if (splitter_.cells().size() != layout.width) return WrongWidth(row, layout);
  // A pipeline that leaves out columns has no use for one more.
  if (!table_->has_schema && columns_.size() < table_->columns.names.size()) return {};
  for (const size_t spare : layout.spare) {
    if (splitter_.cells()[spare].empty()) continue;
    if (table_->has_schema) {
      return Status::DataError("the row has one cell more than the schema: correct either");
    }
    const std::string name = Cat("column_", spare);
    return Status::DataError("column ", ColumnName{name}, " has no name: pass ",
                             Argument{"types", "'str'", name});
  }
  return {};
}

Status DelimitedDecoder::WrongWidth(std::string_view row, const FileLayout& layout) const {
  const size_t cells = splitter_.cells().size();
  const std::string mark = layout.delimiter == '\t' ? "the tab" : Quote({&layout.delimiter, 1});
  if (table_->has_schema) {
    return Status::DataError(mark, " cuts the row into ", cells, " cells, not ", layout.width,
                             ": correct the row or the schema, or pass ", Argument{"delimiter"},
                             ", ", Argument{"quoted"}, " or ", Argument{"skip_lines"});
  }
  row = row.substr(0, row.find_last_not_of("\r\n") + 1);
  return Status::DataError("the row ", Quote(row.substr(0, 80)), " has ", cells, " cells and not ",
                           layout.width, ": correct it, quote a cell that holds ", mark,
                           ", or pass the right ", Argument{"delimiter"});
}

Status DelimitedDecoder::Flush() {
  Status failure;
  for (size_t i = 0; i < columns_.size() && tile_rows_ > 0; ++i) {
    const Status status = DecodeColumn(&columns_[i], {&tile_[i * most_tile_rows_], tile_rows_});
    if (!status.ok()) failure = status.At("column ", ColumnName{names_[i]});
  }
  size_ += static_cast<int64_t>(std::exchange(tile_rows_, 0));
  tile_bytes_ = 0;
  splitter_.Clear();
  return failure;
}

Status DelimitedDecoder::DecodeColumn(Wanted* column, std::span<const std::string_view> cells) {
  if (auto* const decoder = std::get_if<CsvDecoder>(&column->decoder)) {
    Status status = decoder->Add(cells, decimal_);
    tile_rows_ = decoder->size() - size_;
    return status;
  }
  const CellType& type = table_->columns.columns[column->number];
  auto* const decoder = &std::get<CellDecoder>(column->decoder);
  for (tile_rows_ = 0; tile_rows_ < cells.size(); ++tile_rows_) {
    RT_TRY(AddByType(cells[tile_rows_], type, decimal_, decoder));
  }
  return {};
}

Table<Column> DelimitedDecoder::Finish() && {
  Table<Column> table{names_, {}};
  for (Wanted& column : columns_) {
    const auto finish = [](auto& decoder) { return std::move(decoder).Finish(); };
    table.columns.push_back(std::visit(finish, column.decoder).Slice(0, size_));
  }
  return table;
}

}  // namespace rowtree
