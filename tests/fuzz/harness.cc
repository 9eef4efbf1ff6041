#include "harness.h"

#include <sanitizer/asan_interface.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "rowtree/base/crc32c.h"
#include "rowtree/consumers/iterator_consumer.h"
#include "rowtree/consumers/size_getter.h"

namespace rowtree::fuzz {
namespace {

constexpr std::string_view kFileName = "rowtree-fuzz-";
constexpr size_t kMostRows = 2000;

// What follows a mapped file in its last page.
std::string_view Slack(const Mapping& mapping) {
  const std::string_view bytes = mapping.bytes();
  return {bytes.data() + bytes.size(), -bytes.size() % getpagesize()};
}

void ExpectClear(const Status& status) {
  if (status.ok()) return;
  const std::string message = status.message();
  Expect(status.code() == Status::Code::kDataError, Cat("not a DataError: ", message));
  Expect(message.find(kFileName) != std::string::npos, Cat("no file is named: ", message));
  Expect(FindInvalidUtf8(message) == std::string::npos, Cat("not UTF-8: ", message));
}

struct Reading {
  std::vector<uint32_t> rows;
  bool whole = false;  // It ended, and lost nothing.
};

Reading ReadInOrder(const Result<NodePtr>& node) {
  ExpectClear(node.status());
  Reading reading;
  IteratorConsumer iterator(1);
  if (!node.ok() || !iterator.Init(*node).ok()) return reading;
  for (IteratorConsumer::RowView view{}; reading.rows.size() < kMostRows;) {
    const Status status = iterator.GetNext(&view);
    // The limit on losses blames no one file.
    if (iterator.skipped_rows().size() < kMostRows) ExpectClear(status);
    if (!status.ok()) break;
    if (view.chunk == nullptr) {
      reading.whole = iterator.skipped_rows().size() == 0;
      break;
    }
    reading.rows.push_back(Digest(*view.chunk, view.row));
  }
  return reading;
}

void ReadByNumber(const NodePtr& node, const Reading& in_order) {
  if (node->properties().access != Access::kIndexed) return;
  DatasetSizeGetter getter;
  Expect(getter.Init(node).ok(), "no getter");
  int64_t size = 0;
  Chunk last;
  Status status = getter.GetDatasetSize(&size);
  if (status.ok() && size > 0) status = getter.GetRow(size - 1, &last);
  ExpectClear(status);
  if (!in_order.whole) return;
  Expect(status.ok(), Cat("it fails only by number: ", status.message()));
  Expect(size == std::ssize(in_order.rows), "the size is not the count of rows");
  Expect(size == 0 || Digest(last, 0) == in_order.rows.back(), "the last row differs by number");
}

}  // namespace

void Expect(bool holds, std::string_view complaint) {
  if (holds) return;
  std::cerr << "fault: " << complaint << '\n';
  std::abort();
}

int Choices::UniformInt(int bound) {
  if (rest_.empty()) return 0;
  const auto byte = static_cast<uint8_t>(rest_.front());
  rest_.remove_prefix(1);
  return byte % bound;
}

int64_t Choices::Count() {
  const int byte = UniformInt(256);
  if (byte < 192) return byte % 24;
  const int64_t power = INT64_MAX >> (byte - 192);
  return power - std::min<int64_t>(UniformInt(16), power);
}

Shape Choices::Lengths() {
  constexpr auto kLengths = std::to_array<int64_t>({kVaries, 1, 2, 3, 0, 128, int64_t{1} << 36});
  Shape shape(UniformInt(4));
  for (int64_t& length : shape) length = kLengths.at(UniformInt(kLengths.size()));
  return shape;
}

std::vector<std::vector<char>> Pieces(std::string_view input) {
  constexpr std::string_view kCut = "<|>";
  std::vector<std::vector<char>> pieces;
  for (;; input.remove_prefix(pieces.back().size() + kCut.size())) {
    const std::string_view piece = input.substr(0, input.find(kCut));
    pieces.emplace_back(piece.begin(), piece.end());
    if (piece.size() == input.size()) return pieces;
  }
}

std::string Deflated(std::string_view bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  const int code = compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                             reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(), 1);
  Expect(code == Z_OK, "zlib failed");
  return packed.substr(0, size);
}

uint32_t Digest(const Column& column, int64_t row, uint32_t before) {
  const ShapeView shape = column.shape(row);
  Expect(CheckShape(shape, 0).ok() && NumElements(shape) == column.elements(row), "a wrong shape");
  if (column.dtype() == DType::kStr) {
    for (int64_t i = column.start(row); i < column.start(row + 1); ++i) {
      Expect(FindInvalidUtf8(column.element(i)) == std::string::npos, "a str is not UTF-8");
    }
  }
  if (column.dtype() == DType::kBool) {
    const auto is_flag = [](char byte) { return byte == 0 || byte == 1; };
    Expect(std::ranges::all_of(column.bytes(row), is_flag), "a bool is neither 0 nor 1");
  }
  return Crc32c(column.bytes(row), Crc32c(ShapeText(shape), before));
}

uint32_t Digest(const Table<Column>& table, int64_t row) {
  uint32_t digest = 0;
  for (const std::string& name : table.names.list()) {
    Expect(FindInvalidUtf8(name) == std::string::npos, "a column's name is not UTF-8");
  }
  for (const Column& column : table.columns) digest = Digest(column, row, digest);
  return digest;
}

InputFile::InputFile(std::string_view bytes, std::string_view suffix) {
  const std::string path =
      std::filesystem::temp_directory_path() / Cat(kFileName, getpid(), suffix);
  std::ofstream(path, std::ios::binary) << bytes;
  file_ = Expect(FindLocalFile(path));
  mapping_ = Expect(file_->Map());  // Readers share it.
  ASAN_POISON_MEMORY_REGION(Slack(*mapping_).data(), Slack(*mapping_).size());
}

InputFile::~InputFile() {
  ASAN_UNPOISON_MEMORY_REGION(Slack(*mapping_).data(), Slack(*mapping_).size());
  unlink(file_->path().c_str());
}

void ReadEveryWay(std::string_view bytes, const Source& source) {
  const InputFile input(bytes);
  const Result<NodePtr> node = source({input.file()}, nullptr);
  const Reading strict = ReadInOrder(node);
  if (node.ok()) ReadByNumber(*node, strict);

  const Result<NodePtr> patient = source({input.file()}, SkipAtMost(kMostRows));
  const Reading skipping = ReadInOrder(patient);
  if (skipping.whole) ReadByNumber(*patient, skipping);
  Expect(!skipping.whole || strict.whole, "skipping hides damage");
  Expect(!skipping.whole || skipping.rows == strict.rows, "skipping changes sound rows");
}

}  // namespace rowtree::fuzz
