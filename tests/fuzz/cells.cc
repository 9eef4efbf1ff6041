// A table's cells, and the other small parsers. An input's first piece picks one and its options,
// and the second is its text.
#include "rowtree/formats/text/csv_cell.h"

#include <array>

#include "harness.h"
#include "rowtree/formats/image/exif.h"
#include "rowtree/formats/mindrecord/msgpack.h"
#include "rowtree/formats/text/array_cell.h"
#include "rowtree/formats/text/base64.h"
#include "rowtree/formats/text/delimited.h"
#include "rowtree/formats/text/lines.h"
#include "rowtree/formats/text/number_text.h"
#include "targets.h"

namespace rowtree::fuzz {
namespace {

std::optional<Column> DecodeCell(const CellType& type, std::string_view cell) {
  CellDecoder decoder(type, 1);
  if (!decoder.Add(cell).ok()) return std::nullopt;
  return std::move(decoder).Finish();
}

// Text that rowtree writes reads back as the value that gives that text.
void ArrayCell(Choices choices, std::string_view text) {
  CellType type{{choices.Type(), choices.Lengths()}, choices.Flag()};
  if (!CheckCellType(type).ok()) return;
  const std::optional<Column> value = DecodeCell(type, text);
  if (!value) return;
  Digest(*value, 0);
  std::string written;
  if (!EncodeCell(*value, 0, &written).ok()) return;
  type.base64 = false;
  const std::optional<Column> back = DecodeCell(type, written);
  std::string again;
  Expect(back && EncodeCell(*back, 0, &again).ok() && again == written, "a cell changes");
  Expect(back->elements(0) == value->elements(0), "a cell's count changes");
}

// The decoder's quick paths agree with ParseCell.
void CsvCell(Choices choices, std::string_view text) {
  const char decimal = choices.Flag() ? ',' : '.';
  if (IsNullCell(text) || text == "NaT") return;
  std::vector<char> number(sizeof(double));
  if (const DType guess = GuessDType({&text, 1}, decimal); guess != DType::kStr) {
    Expect(ParseCell(text, {guess, decimal}, "x", number.data()).ok(), "the guess does not fit");
  }
  const CellForm form{choices.Type(), decimal, choices.Flag()};
  if (form.dtype == DType::kObject) return;
  const std::string padded = Cat(text, "1234567890123456");
  const std::string_view cell(padded.data(), text.size());
  CsvDecoder decoder("x", form, false, 1);
  const bool added = decoder.Add({&cell, 1}, decimal).ok();
  const Column column = std::move(decoder).Finish();
  if (IsText(form.dtype)) return Expect(!added || column.bytes(0) == text, "a text changes");
  number = std::vector<char>(ItemSize(form.dtype));
  Expect(ParseCell(text, form, "x", number.data()).ok() == added, "the parsers disagree");
  Expect(!added || column.bytes(0) == View(number), "the parsers give two numbers");
}

void NumberList(Choices choices, std::string_view text) {
  const DType dtype = choices.Type();
  if (IsText(dtype) || IsTime(dtype)) return;
  std::vector<char> room(MostNumbersIn(text) * ItemSize(dtype));
  const Result<int64_t> count = ParseNumberList(text, dtype, room.data());
  Expect(!count.ok() || *count <= MostNumbersIn(text), "too many numbers");
}

void Base64(Choices /*choices*/, std::string_view text) {
  std::vector<char> room(text.size());
  const Result<int64_t> size = DecodeBase64(text, room.data());
  const int64_t digits = std::ssize(text) - std::ranges::count(text, '=');
  Expect(!size.ok() || *size == digits * 3 / 4, "base64 of a wrong size");
}

void Exif(Choices /*choices*/, std::string_view text) {
  const int orientation = OrientationOf(text);
  Expect(orientation >= 1 && orientation <= 8, "no orientation");
}

void MessagePack(Choices /*choices*/, std::string_view text) {
  for (msgpack::Reader reader(text); !reader.done() && reader.SkipItems(reader.Next());) {
  }
}

// Two ranges give the rows of the whole file, unless `found` shows that the guess was wrong.
void DelimitedRows(Choices choices, std::string_view text) {
  delimited::Layout layout{{choices.Flag() ? ',' : '\t', choices.Flag(), choices.Flag()}};
  layout.width = choices.UniformInt(4) + 1;
  layout.empty_rows = static_cast<delimited::EmptyRows>(choices.UniformInt(4));
  layout.trusts_quotes = choices.Flag();
  const bool resync = choices.Flag();
  const size_t first = MeasureRow(text, layout, choices.Flag());
  Expect(first == text.npos || first <= text.size(), "a row ends past the text");

  const InputFile input(text);
  delimited::Splitter splitter;
  const auto scan = [&](ByteRange range, std::vector<int64_t>* rows) -> Result<ByteRange> {
    RT_ASSIGN(auto scanner, delimited::Scanner::Open(input.file(), range, &layout, resync));
    for (std::string_view row;; rows->push_back(scanner.offset())) {
      RT_TRY(scanner.Next(&row));
      if (row.empty()) return scanner.found();
      Expect(text.substr(scanner.offset()).starts_with(row), "a row is not at its offset");
      splitter.Clear();
      std::ignore = splitter.SplitRow(row, layout);
      size_t bytes = 0;
      for (const std::string_view cell : splitter.cells()) bytes += cell.size() + 1;
      Expect(bytes <= row.size() + 1, "cells overlap");
    }
  };
  const int64_t size = std::ssize(text);
  const int64_t cut = size * choices.UniformInt(8) / 8;
  std::vector<int64_t> whole;
  std::vector<int64_t> parts;
  if (!scan({0, size}, &whole).ok()) return;
  const ByteRange front = Expect(scan({0, cut}, &parts));
  const Result<ByteRange> back = scan({cut, size}, &parts);
  Expect(!back.ok() || back->begin != front.end || parts == whole, "ranges give other rows");
}

void Lines(Choices /*choices*/, std::string_view text) {
  const InputFile input(text);
  lines::Scanner scanner = Expect(lines::Scanner::Open(input.file(), std::nullopt, {}));
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  for (std::string_view line; scanner.Next(&line).ok() && !line.empty();) {
    size_t end = std::min(text.find_first_of("\r\n"), text.size() - 1);
    if (text.substr(end).starts_with("\r\n")) ++end;
    Expect(line == text.substr(0, end + 1), "a line is cut elsewhere");
    text.remove_prefix(line.size());
  }
  Expect(text.empty(), "lines are lost");
}

}  // namespace

void FuzzCells(std::string_view input) {
  constexpr std::array kParsers = {ArrayCell, CsvCell,     NumberList,    Base64,
                                   Exif,      MessagePack, DelimitedRows, Lines};
  const auto pieces = Pieces(input);
  Choices choices(View(pieces[0]));
  const auto parse = kParsers.at(choices.UniformInt(kParsers.size()));
  parse(choices, View(pieces.back()));
}

}  // namespace rowtree::fuzz
