#include "rowtree/formats/parquet/pages.h"

#include <zlib.h>

#include <array>

#include "rowtree/formats/parquet/runs.h"

namespace rowtree::parquet {
namespace {

constexpr int64_t kMostPageBytes = 128 << 20;

// The integers and bools of a Thrift struct, by the ids of its fields.
using Numbers = std::array<std::optional<int64_t>, 9>;

// A PageHeader has one struct inside it, which is that of its type of page.
struct Header {
  Numbers outer;
  Numbers inner;
};

// The ids of their fields.
enum OfHeader : uint8_t { kType = 1, kPlainSize, kStoredSize, kChecksum };
enum OfAnyPage : uint8_t { kCount = 1, kEncoding };
enum OfDataPage : uint8_t { kDefinitionEncoding = 3, kRepetitionEncoding };
enum OfDataPage2 : uint8_t { kEncoding2 = 4, kDefinitionBytes, kRepetitionBytes, kIsCompressed };

enum PageType : uint8_t { kData = 0, kDictionary = 2, kData2 = 3 };

// Reads a struct in Thrift's compact protocol, and returns its end, or null. Each field starts with
// a byte that has its type below, and how far its id is past the last one's above.
const char* ParseStruct(const char* at, const char* end, int depth, Header* header) {
  enum Type : uint8_t { kTrue = 1, kFalse, kInt32 = 5, kInt64, kBinary = 8, kStruct = 12 };
  constexpr int kDepthOfStatistics = 2;
  Numbers ignored;
  Numbers& numbers = depth == 0 ? header->outer : depth == 1 ? header->inner : ignored;
  for (size_t id = 0; at != nullptr && at < end;) {
    const auto tag = static_cast<uint8_t>(*at++);
    if (tag == 0) return at;
    if (tag >> 4 == 0) return nullptr;
    id += tag >> 4;
    const int type = tag & 15;
    uint64_t number = 0;
    if (type == kInt32 || type == kInt64 || type == kBinary) at = ReadVarint(at, end, &number);
    if (at == nullptr) return nullptr;
    if (type == kStruct && depth < kDepthOfStatistics) {
      at = ParseStruct(at, end, depth + 1, header);
    } else if (type == kBinary && std::cmp_less_equal(number, end - at)) {
      at += number;
    } else if (type != kTrue && type != kFalse && type != kInt32 && type != kInt64) {
      return nullptr;
    } else if (id < numbers.size()) {
      numbers[id] = type == kTrue ? 1 : static_cast<int64_t>((number >> 1) ^ -(number & 1));
    }
  }
  return nullptr;
}

bool Unpack(std::optional<Codec> codec, std::string_view stored, std::span<char> room) {
  if (!codec) return stored.size() == room.size() && CopyBytes(stored, room.data()) != nullptr;
  if (codec == Codec::kSnappy) {
    const Result<size_t> size = UnpackBlock(*codec, stored, room);
    return size.ok() && *size == room.size();
  }
  const auto made = Decompressor::Make(*codec, Decompressor::Windows::kUsual);
  if (!made.ok()) return false;
  // With a byte to spare, a stream that is too long shows, and one that is not can end.
  for (room = {room.data(), room.size() + 1}; !stored.empty() || !(*made)->between_streams();) {
    if (!(*made)->Step(&stored, &room).ok() || room.empty()) return false;
  }
  return room.size() == 1;
}

// In a page of version 1, each kind of levels starts with its size.
bool TakeLevels(std::string_view* body, std::string_view* levels) {
  if (body->size() < 4 || Load<uint32_t>(body->data()) > body->size() - 4) return false;
  *levels = body->substr(4, Load<uint32_t>(body->data()));
  body->remove_prefix(4 + levels->size());
  return true;
}

std::optional<Page> Unpacked(const Header& header, std::string_view stored,
                             std::optional<Codec> codec) {
  const auto& [outer, inner] = header;
  const bool is_version_2 = outer[kType] == kData2;
  const auto size_of = [](std::optional<int64_t> size) -> size_t {
    return size >= 0 && size <= kMostPageBytes ? *size : kMostPageBytes + 1;
  };
  // In version 2, the levels come first, and are not compressed.
  const size_t repetitions = is_version_2 ? size_of(inner[kRepetitionBytes]) : 0;
  const size_t levels = is_version_2 ? repetitions + size_of(inner[kDefinitionBytes]) : 0;
  const size_t size = size_of(outer[kPlainSize]);
  if (size > kMostPageBytes || levels > std::min(size, stored.size())) return std::nullopt;
  if (is_version_2 && inner[kIsCompressed] == 0) codec.reset();

  Page page{.is_dictionary = outer[kType] == kDictionary,
            .count = inner[kCount].value_or(-1),
            .encoding =
                Encoding{inner[is_version_2 ? size_t{kEncoding2} : size_t{kEncoding}].value_or(-1)},
            .memory = Array<char>(static_cast<int64_t>(size + Runs::kSlack))};
  char* const rest = CopyBytes(stored.substr(0, levels), page.memory.data());
  if (page.count < 0 || !Unpack(codec, stored.substr(levels), {rest, size - levels})) {
    return std::nullopt;
  }
  page.repetitions = {page.memory.data(), repetitions};
  page.definitions = {page.memory.data() + repetitions, rest};
  page.values = {rest, size - levels};
  if (is_version_2 || page.is_dictionary) return page;

  constexpr auto kRle = static_cast<int64_t>(Encoding::kRle);
  const bool known = outer[kType] == kData && inner[kRepetitionEncoding] == kRle &&
                     inner[kDefinitionEncoding] == kRle;
  if (!known || !TakeLevels(&page.values, &page.repetitions)) return std::nullopt;
  return TakeLevels(&page.values, &page.definitions) ? std::optional(page) : std::nullopt;
}

}  // namespace

std::optional<Page> ReadPage(ByteWindow* window, int64_t end, std::optional<Codec> codec) {
  constexpr size_t kMostHeaderBytes = 256;  // The statistics of numbers are short.
  if (!window->Widen(kMostHeaderBytes).ok()) return std::nullopt;
  Header header;
  const std::string_view head = window->bytes();
  const char* const body = ParseStruct(head.data(), head.data() + head.size(), 0, &header);
  if (body == nullptr) return std::nullopt;
  window->Advance(body - head.data());

  const int64_t size = header.outer[kStoredSize].value_or(-1);
  if (size < 0 || size > std::min(end - window->offset(), kMostPageBytes) ||
      !window->Widen(size).ok() || std::ssize(window->bytes()) < size) {
    return std::nullopt;
  }
  const std::string_view stored = window->bytes().substr(0, size);
  window->Advance(size);
  if (const std::optional<int64_t> checksum = header.outer[kChecksum]) {
    const auto* const bytes = reinterpret_cast<const Bytef*>(stored.data());
    if (static_cast<uint32_t>(*checksum) != crc32_z(0, bytes, stored.size())) return std::nullopt;
  }
  return Unpacked(header, stored, codec);
}

}  // namespace rowtree::parquet
