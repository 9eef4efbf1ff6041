#include "rowtree/formats/text/array_cell.h"
#include "rowtree/formats/text/base64.h"
#include "rowtree/formats/text/csv_cell.h"
#include "rowtree/formats/text/delimited_marks.h"
#include "rowtree/formats/text/number_text.h"
#include "testing.h"

namespace rowtree {
namespace {

std::string DrawText(Dice& dice, std::string_view alphabet, int64_t longest) {
  std::string text(dice.Roll(longest + 1), ' ');
  for (char& c : text) c = alphabet[dice.Roll(std::ssize(alphabet))];
  return text;
}

Result<std::vector<int32_t>> Parse(std::string_view text) {
  std::vector<int32_t> numbers(MostNumbersIn(text));
  RT_ASSIGN(const int64_t count, ParseNumberList(Fenced(text).view(), DType::kInt32,
                                                 reinterpret_cast<char*>(numbers.data())));
  numbers.resize(count);
  return numbers;
}

// Spaces keep the items from the path that takes eight bytes at a time.
void ExpectAsIfSpaced(std::string_view text) {
  std::string spaced = " ";
  for (const char c : text) spaced += c == ',' ? ", " : std::string(1, c);
  const auto fast = Parse(text);
  const auto plain = Parse(spaced);
  ASSERT_EQ(fast.ok(), plain.ok()) << Quote(text);
  if (fast.ok()) {
    ASSERT_EQ(*fast, *plain) << Quote(text);
  }
}

TEST(NumberText, EveryCutAndEveryByte) {
  const std::string text = "1,0,1,9,0,0,12345,9999999,12345678,-3,7,7,7,7,42";
  EXPECT_EQ(Must(Parse(text)),
            (std::vector{1, 0, 1, 9, 0, 0, 12345, 9999999, 12345678, -3, 7, 7, 7, 7, 42}));
  for (size_t at = 0; at < text.size(); ++at) {
    ExpectAsIfSpaced(text.substr(0, at));
    for (int byte = 0; byte < 256; ++byte) {
      std::string changed = text;
      changed[at] = static_cast<char>(byte);
      ExpectAsIfSpaced(changed);
    }
  }
}

TEST(Base64, StaysWithinItsRoom) {
  Dice dice(1);
  for (int i = 0; i < 5000; ++i) {
    const std::string text = DrawText(dice, "AAAAzz09+/-_=\xff", 12);
    std::vector<char> room(text.size());
    const Result<int64_t> size = DecodeBase64(Fenced(text).view(), room.data());
    if (!size.ok()) continue;
    EXPECT_EQ(*size, (std::ssize(text) - std::ranges::count(text, '=')) * 3 / 4) << text;
    EXPECT_EQ(text.find('\xff'), text.npos);
  }
}

TEST(Cell, WhateverDecodesSurvivesEncoding) {
  Dice dice(2);
  for (const DType dtype : {DType::kUInt8, DType::kFloat16, DType::kFloat64}) {
    const CellType type{{dtype, {kVaries, kVaries}}};
    for (int i = 0; i < 3000; ++i) {
      CellDecoder first(type, 0);
      if (!first.Add(Fenced(DrawText(dice, "0123459,,,,;.e- ", 14)).view()).ok()) continue;
      const Column column = std::move(first).Finish();
      std::string cell;
      ASSERT_OK(EncodeCell(column, 0, &cell));
      CellDecoder second(type, 0);
      ASSERT_OK(second.Add(cell));
      EXPECT_EQ(std::move(second).Finish().bytes(0), column.bytes(0)) << cell;
    }
  }
}

class Trickle : public ByteStream {
 public:
  Trickle(std::string_view text, size_t step) : text_(text), step_(step) {}

  Result<size_t> Read(char* to, size_t size) override {
    size = text_.copy(to, std::min(size, step_));
    text_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view text_;
  size_t step_;
};

// Each cell in brackets and each row on a line, and then any failure.
std::string Cut(std::string_view text, size_t step, bool lone_cr) {
  const delimited::Layout layout{{',', /*quoted=*/true, lone_cr}, /*start=*/0, /*width=*/3};
  delimited::Scanner scanner(ByteWindow(std::make_unique<Trickle>(text, step)), &layout, false);
  delimited::Splitter splitter;
  std::string cut;
  for (std::string_view row;; cut += '\n') {
    Status status = scanner.Next(&row);
    if (!status.ok() || row.empty()) return cut + status.message();
    // The index gives a row with the blank lines after it.
    status = splitter.Split(Fenced(step == 3 ? text.substr(scanner.offset()) : row).view(), layout);
    if (!status.ok()) return cut + status.message();
    for (const std::string_view cell : splitter.cells()) cut += Cat("[", cell, "]");
  }
}

TEST(Delimited, CutsRowsAndCells) {
  EXPECT_EQ(Cut("a\"b, \"c,\n\"\"\" ,\r\n\n,,\n,\n\"\",d\n,,", 1, false),
            "[a\"b][c,\n\"][]\n[][][]\n[][d]\n");
  EXPECT_EQ(Cut("a\rb\r\nc", 1, false), "[a\rb]\n[c]\n");
  EXPECT_EQ(Cut("a\rb\r\nc", 1, true), "[a]\n[b]\n[c]\n");
}

TEST(Delimited, NeitherReadsNorWhatFollowsChangeARow) {
  Dice dice(3);
  for (int i = 0; i < 3000; ++i) {
    const std::string text = i % 10 == 0 ? DrawText(dice, "aaaaaaaaaaaaaaaaaaaaaa,,,,,,\"\n", 300)
                                         : DrawText(dice, "aa,,\"\" \r\n", 16);
    const bool lone_cr = dice.Roll(2) == 1;
    const std::string whole = Cut(text, text.size() + 4, lone_cr);
    EXPECT_EQ(Cut(text, 1, lone_cr), whole) << Quote(text);
    EXPECT_EQ(Cut(text, 3, lone_cr), whole) << Quote(text);
  }
}

// Returns the offsets of the rows, as scanners of ranges of `step` bytes find them.
std::vector<int64_t> ScanInRanges(const FilePtr& file, const delimited::Layout& layout,
                                  int64_t step) {
  std::vector<int64_t> offsets;
  for (int64_t begin = 0, reached = layout.start; begin < file->size(); begin += step) {
    const ByteRange range{begin, std::min(begin + step, file->size())};
    delimited::Scanner scanner = Must(delimited::Scanner::Open(file, range, &layout, false));
    for (std::string_view row; scanner.Next(&row).ok() && !row.empty();) {
      offsets.push_back(scanner.offset());
    }
    EXPECT_EQ(scanner.found().begin, std::exchange(reached, scanner.found().end));
  }
  return offsets;
}

TEST(Delimited, RangesFindEachRowOnce) {
  Dice dice(5);
  const auto repeated = [](std::string_view line, int64_t count) {
    std::string text;
    while (count-- > 0) text += line;
    return text;
  };
  const std::vector<std::function<std::string()>> cells = {
      [&] { return "5'11\"" + DrawText(dice, "ab\"", 9); },
      [&] { return '"' + repeated("1,looks like a row\n", dice.Roll(99)) + '"'; },
      [&] { return '"' + repeated("long, \"\"prose\"\"\n", dice.Roll(5000)) + '"'; },
      [&] { return '"' + DrawText(dice, "1,\n\r ", 200) + '"'; },
  };
  for (const auto& cell : cells) {
    std::string text = "n,text\r\n";
    delimited::Layout layout{{',', true, true}, std::ssize(text), 2};
    layout.numbers = {0};
    std::vector<int64_t> offsets;
    while (text.size() < 200'000) {
      offsets.push_back(std::ssize(text));
      text += dice.Roll(9) == 0 ? ",\r\n" : Cat(offsets.size(), ",", cell(), "\r\n");
    }
    offsets.push_back(std::ssize(text));
    const TempFile file(text + "0,last\n,\n,\n");
    EXPECT_EQ(ScanInRanges(Must(FindLocalFile(file.path())), layout, 17'001), offsets);
  }
}

TEST(Delimited, RangesOfAnySizeCutPlainRows) {
  const TempFile file("x,y\n\"a,b\r\n,\n\nc,d\r,\n");
  const delimited::Layout layout{{',', false, true}, 4, 2};
  for (int step = 1; step < 20; ++step) {
    EXPECT_EQ(ScanInRanges(Must(FindLocalFile(file.path())), layout, step),
              (std::vector<int64_t>{4, 10, 13}));
  }
}

TEST(Delimited, VectorsFindTheMarksThatALoopDoes) {
  Dice dice(4);
  for (int i = 0; i < 1000; ++i) {
    std::string text = DrawText(dice, "a,\t\"\r\n\x8a\xff", 80);
    text.resize(delimited::kMarksAtOnce);
    const delimited::Dialect dialect{i % 2 == 0 ? ',' : '\t', i % 4 < 2, i % 8 < 4};
    delimited::Marks expected;
    for (size_t at = 0; at < text.size(); ++at) {
      expected.delimiters |= uint64_t{text[at] == dialect.delimiter} << at;
      expected.stops |= uint64_t{IsStop(text[at], dialect)} << at;
    }
    EXPECT_EQ(FindMarks(Fenced(text).view().data(), dialect), expected);
  }
}

// In a buffer of its exact size.
template <typename Check>
void ForEveryCut(std::string_view text, Check check) {
  for (size_t size = 0; size <= text.size(); ++size) {
    const std::vector<char> cut(text.begin(), text.begin() + size);
    check(std::string_view(cut.data(), cut.size()));
  }
}

TEST(Delimited, ARowThatIsCutHasNoSize) {
  const std::string_view row = "5'11\",\"a\"\"\n,b\",\"\"\n";
  ForEveryCut(row, [&](std::string_view text) {
    EXPECT_EQ(MeasureRow(text, delimited::Dialect{',', true}, false),
              text == row ? row.size() : text.npos);
  });
}

TEST(Cells, OnlyWholeGroupsOfDigitsAreNumbers) {
  std::vector<double> found;
  ForEveryCut("-1.234.567,5", [&](std::string_view cell) {
    double number = 0;
    if (ParseCell(cell, {DType::kFloat64, ','}, "x", reinterpret_cast<char*>(&number)).ok()) {
      found.push_back(number);
    }
  });
  EXPECT_EQ(found, (std::vector<double>{-1, -1234, -1234567, -1234567, -1234567.5}));
}

}  // namespace
}  // namespace rowtree
