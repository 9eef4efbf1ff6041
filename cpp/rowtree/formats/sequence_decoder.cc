#include "rowtree/formats/sequence_decoder.h"

#include "rowtree/formats/text_check.h"

namespace rowtree::hadoop {
namespace {

constexpr size_t kKey = 0;

Status Misfit(const Header& header, size_t place) {
  return Damaged(Cat("the ", kFieldNames[place], " is not a valid ", header.classes[place]));
}

}  // namespace

Decoder::Decoder(const Writables& writables, const Names& wanted, int64_t bytes) : wanted_(wanted) {
  for (const std::string& name : wanted.list()) {
    const size_t place = std::ranges::find(kFieldNames, name) - kFieldNames.begin();
    const Writable& writable = *writables[place];
    fields_.push_back({place, writable.read, ColumnBuilder(writable.dtype, 0)});
  }
  // Keys are mostly short.
  if (!fields_.empty() && IsText(fields_.back().column.dtype())) {
    fields_.back().column.ReserveBytes(bytes);
  }
}

Status Decoder::Add(const Header& header, std::string_view record) {
  return header.blocks ? AddBlock(header, record) : AddRecord(header, record);
}

Status Decoder::AddRecord(const Header& header, std::string_view record) {
  Cursor cursor(record);
  const int64_t size = cursor.Fixed<int32_t>();
  const std::string_view key = cursor.Bytes(cursor.Fixed<int32_t>());
  const std::string_view value = cursor.Bytes(size - std::ssize(key));
  if (cursor.failed()) return Damaged("the record's sizes are damaged");
  for (Field& field : fields_) {
    std::string_view item = field.place == kKey ? key : value;
    if (header.codec && field.place != kKey) {
      RT_ASSIGN(item, field.unpacker.Unpack(*header.codec, value));
    }
    if (!field.read(item, &field.column)) return Misfit(header, field.place);
  }
  ++rows_;
  return {};
}

Status Decoder::AddBlock(const Header& header, std::string_view block) {
  Cursor cursor(block);
  const int64_t count = cursor.Vint();
  std::array<std::string_view, 4> streams;
  for (std::string_view& stream : streams) stream = cursor.Text();
  for (Field& field : fields_) {
    RT_TRY(Split(*header.codec, streams[2 * field.place], streams[(2 * field.place) + 1], &field));
    if (std::ssize(field.items) != count) {
      return Damaged(Cat("the block claims ", count, " records and holds ", field.items.size()));
    }
  }
  for (int64_t row = 0; row < count; ++row, ++rows_) {
    for (Field& field : fields_) {
      if (!field.read(field.items[row], &field.column)) return Misfit(header, field.place);
    }
  }
  return {};
}

Status Decoder::Split(Codec codec, std::string_view sizes, std::string_view items, Field* field) {
  RT_ASSIGN(const std::string_view unpacked_sizes, field->unpacker.Unpack(codec, sizes));
  const std::string kept_sizes(unpacked_sizes);
  RT_ASSIGN(const std::string_view unpacked_items, field->unpacker.Unpack(codec, items));
  Cursor next_size(kept_sizes);
  Cursor next_item(unpacked_items);
  field->items.clear();
  while (!next_size.rest().empty()) field->items.push_back(next_item.Bytes(next_size.Vint()));
  if (next_size.done() && next_item.done()) return {};
  return Damaged(Cat("the sizes of the block's ", kFieldNames[field->place], "s do not add up"));
}

Table<Column> Decoder::Finish(Status* fault) {
  Table<Column> table{wanted_, {}};
  for (Field& field : fields_) {
    field.column.EndRows({}, rows_);
    const Column& column = table.columns.emplace_back(std::move(field.column).Finish());
    const int64_t valid = column.dtype() == DType::kStr ? FindInvalidText(column) : rows_;
    if (valid == rows_) continue;
    rows_ = valid;
    *fault = Status::DataError("the ", kFieldNames[field.place], " is not valid UTF-8 (",
                               DescribeInvalidByte(column.bytes(valid)),
                               "): pass raw=True to read each Text as bytes");
  }
  for (Column& column : table.columns) column = column.Slice(0, rows_);
  return table;
}

}  // namespace rowtree::hadoop
