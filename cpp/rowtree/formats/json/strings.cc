#include "rowtree/formats/json/strings.h"

#include <array>
#include <charconv>

#include "rowtree/base/byte_vector.h"

namespace rowtree::json {
namespace {

// Each letter that may follow a backslash, and the character that it stands for.
constexpr std::string_view kEscapeLetters = "\"\\/bfnrt";
constexpr std::string_view kEscaped = "\"\\/\b\f\n\r\t";

// Takes one byte or a vector of them.
auto IsSpecial(auto bytes) { return (bytes == '"') | (bytes == '\\') | (bytes < ' '); }

// Returns the first quote, backslash or control character, or else `end`. It reads nothing past
// `end`, so a mapped file needs no padding.
const char* FindSpecial(const char* at, const char* end) {
  for (; end - at >= kVectorBytes; at += kVectorBytes) {
    const int index = FirstOf(IsSpecial(Load<ByteVector>(at)));
    if (index < kVectorBytes) return at + index;
  }
  while (at < end && IsSpecial(static_cast<uint8_t>(*at)) == 0) ++at;
  return at;
}

// Returns the number of a "\uXXXX" at `at`, or -1 if there is none.
int CodeUnitAt(const char* at, const char* end) {
  uint16_t unit = 0;
  const bool found = end - at >= 6 && at[0] == '\\' && at[1] == 'u' &&
                     std::from_chars(at + 2, at + 6, unit, 16).ptr == at + 6;
  return found ? unit : -1;
}

char* EncodeUtf8(int code, char* to) {
  constexpr std::array<uint8_t, 4> kLeads = {0, 0xc0, 0xe0, 0xf0};
  int more = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  *to++ = static_cast<char>(kLeads[more] | (code >> (6 * more)));
  while (more-- > 0) *to++ = static_cast<char>(0x80 | ((code >> (6 * more)) & 0x3f));
  return to;
}

}  // namespace

const char* FindStringEnd(const char* at, const char* end, bool* plain) {
  const auto stops = [](char c) { return c == '\n' || c == '\r' || c == '\0'; };
  while ((at = FindSpecial(at, end)) < end && *at != '"' && !stops(*at)) {
    *plain = false;
    at += *at == '\\' && end - at > 1 && !stops(at[1]) ? 2 : 1;
  }
  return at;
}

Result<std::string_view> Unescape(std::string_view raw, char* room) {
  const char* at = raw.data();
  const char* const end = at + raw.size();
  char* to = room;
  while (true) {
    const char* const special = FindSpecial(at, end);
    to = CopyBytes({at, special}, to);
    if ((at = special) == end) return std::string_view(room, to);
    if (*at != '\\' || end - at < 2) {
      return Status::DataError("a string has ", Quote({at, 1}), " without an escape");
    }
    if (int code = CodeUnitAt(at, end); code >= 0) {
      at += 6;
      if (const int low = code >> 10 == 0x36 ? CodeUnitAt(at, end) : -1; low >> 10 == 0x37) {
        code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
        at += 6;
      }
      to = EncodeUtf8(code, to);
    } else if (const size_t i = kEscapeLetters.find(at[1]); i != std::string_view::npos) {
      *to++ = kEscaped[i];
      at += 2;
    } else {
      return Status::DataError("a string has the bad escape ", Quote({at, 2}));
    }
  }
}

void AppendString(std::string_view text, std::string* out) {
  constexpr std::string_view kHex = "0123456789abcdef";
  const char* const end = text.data() + text.size();
  *out += '"';
  for (const char* at = text.data();; ++at) {
    const char* const special = FindSpecial(at, end);
    out->append(at, special);
    if ((at = special) == end) break;
    if (const size_t i = kEscaped.find(*at); i != std::string_view::npos) {
      *out += {'\\', kEscapeLetters[i]};
    } else {
      *out += {'\\', 'u', '0', '0', kHex[*at >> 4], kHex[*at & 15]};
    }
  }
  *out += '"';
}

}  // namespace rowtree::json
