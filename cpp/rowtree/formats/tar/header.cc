#include "rowtree/formats/tar/header.h"

#include <algorithm>
#include <charconv>

#include "rowtree/formats/corruption.h"

namespace rowtree::tar {
namespace {

using namespace std::string_view_literals;

struct Field {
  size_t start;
  size_t size;

  std::string_view In(std::string_view header) const { return header.substr(start, size); }
};

constexpr Field kName{0, 100};
constexpr Field kMode{100, 8};
constexpr Field kOwner{108, 8};
constexpr Field kGroup{116, 8};
constexpr Field kSize{124, 12};
constexpr Field kTime{136, 12};
constexpr Field kChecksum{148, 8};
constexpr size_t kType = 156;
constexpr Field kMagic{257, 8};
constexpr Field kPrefix{345, 155};
constexpr auto kUstar = "ustar\00000"sv;  // GNU's differs, and has times in place of the prefix.

constexpr size_t kMaxExtensionBytes = 1 << 20;

std::string_view UpToNul(std::string_view text) { return text.substr(0, text.find('\0')); }

std::optional<uint64_t> ParseWhole(std::string_view digits, int base) {
  uint64_t number = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return number;
}

// A number is octal between blanks. GNU tar writes a large one in base 256, after the byte 0x80.
std::optional<uint64_t> ParseField(std::string_view field) {
  if (field[0] == '\x80') {
    uint64_t number = 0;
    for (const char byte : field.substr(1)) {
      number = std::min<uint64_t>((number << 8) | static_cast<uint8_t>(byte), kMaxSampleBytes + 1);
    }
    return number;
  }
  field = UpToNul(field);
  field.remove_prefix(std::min(field.find_first_not_of(' '), field.size()));
  return field.empty() ? 0 : ParseWhole(field.substr(0, field.find_last_not_of(' ') + 1), 8);
}

// The checksum's own field counts as blanks. Some old writers summed signed bytes.
template <typename Byte>
int SumOf(std::string_view header) {
  int sum = ' ' * kChecksum.size;
  for (size_t i = 0; i < kBlock; ++i) sum += static_cast<Byte>(header[i]);
  for (const char byte : kChecksum.In(header)) sum -= static_cast<Byte>(byte);
  return sum;
}

// What extension members say of the member after them.
struct Overrides {
  std::optional<std::string_view> name;
  std::optional<uint64_t> size;
  bool sparse = false;

  // Each record is "LENGTH KEY=VALUE\n", and its length counts all of it.
  Status AddPax(std::string_view records) {
    while (!UpToNul(records.substr(0, 1)).empty()) {
      const size_t blank = records.find(' ');
      const uint64_t length = ParseWhole(records.substr(0, blank), 10).value_or(0);
      const size_t equals = records.substr(0, length).find('=');
      if (length > records.size() || equals == records.npos || records[length - 1] != '\n') {
        return Damaged("a pax header is malformed");
      }
      const std::string_view key = records.substr(blank + 1, equals - blank - 1);
      const std::string_view value = records.substr(equals + 1, length - equals - 2);
      sparse |= key.starts_with("GNU.sparse.");
      if ((key == "path" && !sparse) || key == "GNU.sparse.name") name = value;
      if (key == "size" && !(size = ParseWhole(value, 10)))
        return Damaged("a pax size is malformed");
      records.remove_prefix(length);
    }
    return {};
  }
};

Member::Kind KindOf(char type, std::string_view name) {
  using enum Member::Kind;
  if (type == '0' || type == '7' || (type == '\0' && !name.ends_with('/'))) return kFile;
  if (type == '1' || type == '2') return kLink;
  return type == 'S' ? kSparse : kOther;
}

void AppendBlock(std::string_view name, char type, size_t size, std::string* out) {
  std::string header(kBlock, '\0');
  const auto put_octal = [&](Field field, uint64_t number) {
    for (size_t i = field.size - 1; i-- > 0; number /= 8) {
      header[field.start + i] = static_cast<char>('0' + (number % 8));
    }
  };
  name.copy(header.data(), kName.size);
  put_octal(kMode, 0644);
  for (const Field field : {kOwner, kGroup, kTime}) put_octal(field, 0);
  put_octal(kSize, size);
  header[kType] = type;
  kUstar.copy(&header[kMagic.start], kMagic.size);
  put_octal(kChecksum, SumOf<uint8_t>(header));
  *out += header;
}

}  // namespace

bool StartsWithHeader(std::string_view bytes) {
  if (bytes.size() < kBlock || bytes.substr(0, kBlock).find('\0') == bytes.npos) return false;
  const std::optional<uint64_t> stated = ParseField(kChecksum.In(bytes));
  return stated && (std::cmp_equal(*stated, SumOf<uint8_t>(bytes)) ||
                    (*stated > 0 && std::cmp_equal(*stated, SumOf<int8_t>(bytes))));
}

bool StartsWithZeroBlock(std::string_view bytes) {
  static constexpr char kZeros[kBlock] = {};
  return bytes.starts_with(std::string_view(kZeros, kBlock));
}

Result<std::optional<Member>> ReadMember(std::string_view bytes, size_t* needed) {
  Overrides overrides;
  for (size_t at = 0;; at = *needed - kBlock) {
    if (bytes.size() < (*needed = at + kBlock)) return std::nullopt;
    const std::string_view header = bytes.substr(at, kBlock);
    if (!StartsWithHeader(header)) return Damaged("a member's header fails its checksum");
    const char type = header[kType];
    const bool extends = "LKxXg"sv.find(type) != std::string_view::npos;
    std::optional<uint64_t> size = ParseField(kSize.In(header));
    if (!extends && overrides.size) size = overrides.size;
    if (!size) return Damaged("a member's size is malformed");
    if (extends && at + *size > kMaxExtensionBytes) {
      return Damaged("a member's headers pass the limit of ", kMaxExtensionBytes >> 20, " MiB");
    }
    if (*size > kMaxSampleBytes) {
      return Status::DataError("a member is larger than the limit of ", kMaxSampleBytes >> 30,
                               " GiB: unpack the archive, and use read_files");
    }
    if (extends) {
      if (bytes.size() < (*needed = at + PaddedSize(*size) + (2 * kBlock))) return std::nullopt;
      const std::string_view data = bytes.substr(at + kBlock, *size);
      if (type == 'L') overrides.name = UpToNul(data);
      if (type == 'x' || type == 'X') RT_TRY(overrides.AddPax(data));
      continue;
    }

    Member member{.name = std::string(overrides.name.value_or(UpToNul(kName.In(header))))};
    const std::string_view prefix = UpToNul(kPrefix.In(header));
    if (!overrides.name && kMagic.In(header) == kUstar && !prefix.empty()) {
      member.name = Cat(prefix, "/", member.name);
    }
    member.kind = overrides.sparse ? Member::Kind::kSparse : KindOf(type, member.name);
    member.start = at + kBlock;
    // Links, devices and folders have no data, whatever their size says.
    member.size = type >= '1' && type <= '6' ? 0 : *size;
    return member;
  }
}

void AppendHeaders(std::string_view name, size_t size, std::string* out) {
  if (name.size() > kName.size || !IsAscii(name)) {
    const std::string record = Cat(" path=", name, "\n");
    size_t length = record.size();
    while (length != record.size() + ToText(length).size()) ++length;
    AppendBlock("PaxHeader", 'x', length, out);
    *out += Cat(length, record, std::string(PaddedSize(length) - length, '\0'));
    name = "long-name";
  }
  AppendBlock(name, '0', size, out);
}

}  // namespace rowtree::tar
