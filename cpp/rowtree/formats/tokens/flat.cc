#include "rowtree/formats/tokens/flat.h"

#include <charconv>

#include "rowtree/base/bytes.h"
#include "rowtree/formats/corruption.h"
#include "rowtree/formats/foreign_files.h"

namespace rowtree::tokens {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

Result<FlatHeader> Sized(int64_t header_size, DType dtype, int64_t count, int64_t file_size) {
  const int64_t bytes = file_size - header_size;
  if (bytes >= 0 && bytes % ItemSize(dtype) == 0 && bytes / ItemSize(dtype) == count) {
    return FlatHeader{header_size, dtype};
  }
  return Damaged("its size, ", file_size, " bytes, does not fit the ", count,
                 " tokens that its header counts");
}

// Returns what follows `key` in the text, or nothing.
std::string_view After(std::string_view text, std::string_view key) {
  const size_t at = text.find(key);
  return at == text.npos ? "" : text.substr(at + key.size());
}

// Returns the product of the lengths in "3, 4)", or -1 if they are malformed or absurd.
int64_t ElementsOfShape(std::string_view text) {
  int64_t count = 1;
  while (!text.starts_with(')')) {
    int64_t length = -1;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), length).ptr;
    if (length < 0 || __builtin_mul_overflow(count, length, &count)) return -1;
    text.remove_prefix(std::min(text.find_first_not_of(", ", end - text.data()), text.size()));
  }
  return count;
}

// After the magic number come a version, the size of a Python dict, and that dict.
Result<FlatHeader> ParseNpy(std::string_view head, int64_t file_size) {
  if (head.size() < 12) return Damaged("it ends within its header");
  const int64_t size = head[6] == 1 ? 10 + int64_t{Load<uint16_t>(&head[8])}
                                    : 12 + int64_t{Load<uint32_t>(&head[8])};
  const std::string_view dict = head.substr(0, size);
  const int64_t count = ElementsOfShape(After(dict, "'shape': ("));
  if (count < 0) return Damaged("its header has no shape");

  const std::string_view code = After(dict, "'descr': '");
  for (auto dtype = DType::kInt8; IsInteger(dtype); dtype = DType(static_cast<int>(dtype) + 1)) {
    const std::string own = Cat(ItemSize(dtype) == 1 ? "|" : "<", dtype < DType::kUInt8 ? "i" : "u",
                                ItemSize(dtype), "'");
    if (code.starts_with(own) && After(dict, "'fortran_order': ").starts_with("False")) {
      return Sized(size, dtype, count, file_size);
    }
  }
  return Status::DataError(
      "it is a NumPy array, but not one of little-endian integers in C order: ",
      "load it, and give it to rt.from_numpy");
}

}  // namespace

Result<FlatHeader> ParseFlatHeader(std::string_view head, int64_t file_size) {
  if (head.starts_with(kNpyMagic)) return ParseNpy(head, file_size);

  // llm.c's header is 256 int32. It starts with a magic number, a version and the count.
  constexpr int64_t kShardHeaderBytes = 1024;
  if (head.size() >= 12) {
    const std::pair kind(Load<int32_t>(head.data()), Load<int32_t>(&head[4]));
    const int64_t count = Load<int32_t>(&head[8]);
    if (kind == std::pair(20240520, 1)) {
      return Sized(kShardHeaderBytes, DType::kUInt16, count, file_size);
    }
    if (kind == std::pair(20240801, 7)) {
      return Sized(kShardHeaderBytes, DType::kUInt32, count, file_size);
    }
  }

  // Tokens may spell any short magic number, so only the longer signs of a failed download count.
  if (head.starts_with("version ")) {
    if (const auto what = DescribeForeignFile(head)) return Status::DataError("it is ", *what);
  }
  if (const auto what = DescribeWebPage(head)) return Status::DataError("it is ", *what);
  return FlatHeader();
}

}  // namespace rowtree::tokens
