#include "rowtree/formats/json/document.h"

#include <cmath>
#include <unordered_map>

#include "rowtree/formats/json/strings.h"
#include "rowtree/formats/text/number_text.h"
#include "rowtree/formats/text_column.h"

namespace rowtree::json {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsInWord(char c) {
  return IsDigit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '-' || c == '+' || c == '.';
}

// Moves `*at` over what the grammar of numbers allows, and returns the kind of that.
Kind SkipNumber(const char** at, const char* end) {
  const char*& next = *at;
  const auto take = [&](char one, char other) {
    const bool found = next < end && (*next == one || *next == other);
    if (found) ++next;
    return found;
  };
  const auto take_digits = [&] {
    const char* const first = next;
    while (next < end && IsDigit(*next)) ++next;
    return next > first;
  };
  take('-', '-');
  if (!take('0', '0') && !take_digits()) return Kind::kBadWord;
  const char* const integer_end = next;
  if (take('.', '.') && !take_digits()) return Kind::kBadWord;
  if (take('e', 'E')) {
    take('-', '+');
    if (!take_digits()) return Kind::kBadWord;
  }
  return next == integer_end ? Kind::kInteger : Kind::kFloat;
}

Kind KindOfWord(std::string_view word) {
  if (word == "null") return Kind::kNull;
  if (word == "true" || word == "false") return Kind::kBool;
  if (word == "NaN") return Kind::kNan;
  return word == "Infinity" || word == "-Infinity" ? Kind::kFloat : Kind::kBadWord;
}

// Returns whether a number that no double holds is too large, rather than too small.
bool IsHuge(std::string_view number) {
  const std::string_view digits = number.substr(0, number.find_first_of("eE"));
  std::string_view power = number.substr(std::min(digits.size() + 1, number.size()));
  RemovePlus(&power);
  int exponent = 0;
  if (!power.empty() && ParseNumber(power, &exponent) != std::errc()) return power[0] != '-';
  const auto point = static_cast<int64_t>(std::min(digits.find('.'), digits.size()));
  return point - static_cast<int64_t>(digits.find_first_of("123456789")) + exponent > 0;
}

Status TooDeep() {
  return Status::DataError("it is nested past the limit of ", kMaxDepth, " levels");
}

}  // namespace

const char* FindValueEnd(const char* at, const char* end) {
  for (int64_t depth = 0; at < end; ++at) {
    if (*at == '"') {
      bool plain = true;
      at = FindStringEnd(at + 1, end, &plain);
      if (at == end) break;
    } else if (*at == '[' || *at == '{') {
      ++depth;
    } else if (*at == ']' || *at == '}' ? depth-- == 0 : *at == ',' && depth == 0) {
      break;
    }
  }
  return at;
}

double ToDouble(std::string_view number) {
  double value = 0;
  if (ParseNumber(number, &value) != std::errc::result_out_of_range) return value;
  return std::copysign(IsHuge(number) ? HUGE_VAL : 0.0, number[0] == '-' ? -1.0 : 1.0);
}

bool FitsDouble(std::string_view integer) {
  if (integer.size() <= std::numeric_limits<double>::digits10) return true;
  std::array<char, std::numeric_limits<double>::max_exponent10 + 2> text;
  const auto written = std::to_chars(text.data(), text.data() + text.size(), ToDouble(integer),
                                     std::chars_format::fixed, 0);
  return integer == std::string_view(text.data(), written.ptr);
}

Status Document::Parse(std::string_view text) {
  begin_ = text.data();
  end_ = begin_ + text.size();
  tokens_.Extend(-tokens_.size());
  names_.clear();
  members_.clear();
  const char* at = ParseValue(begin_, 0);
  if (at != nullptr && at != end_) at = Fail(at, "nothing more");
  return at == nullptr ? fault_ : Status();
}

const char* Document::SkipSpaces(const char* at) const {
  while (at < end_ && IsSpace(*at)) ++at;
  return at;
}

void Document::AddToken(Kind kind, const char* start, const char* end, bool plain) {
  tokens_.Append(
      {kind, plain, static_cast<uint32_t>(start - begin_), static_cast<uint32_t>(end - start)});
}

const char* Document::Fail(const char* at, const char* expected) {
  const std::string place = SkipSpaces(at) == end_ ? "its end" : Cat("byte ", at - begin_ + 1);
  fault_ = Status::DataError("it is not JSON, which would have ", expected, " at ", place);
  return nullptr;
}

const char* Document::ParseValue(const char* at, int depth) {
  at = SkipSpaces(at);
  if (at == end_) return Fail(at, "a value");
  at = *at == '"'                 ? ParseString(at)
       : *at == '[' || *at == '{' ? ParseContainer(at, depth + 1)
                                  : ParseWord(at);
  return at == nullptr ? nullptr : SkipSpaces(at);
}

const char* Document::ParseString(const char* at) {
  bool plain = true;
  const char* const end = FindStringEnd(at + 1, end_, &plain);
  if (end == end_ || *end != '"') return Fail(end, "a closing quote");
  AddToken(Kind::kText, at + 1, end, plain);
  return end + 1;
}

const char* Document::ParseWord(const char* at) {
  const char* end = at;
  Kind kind = SkipNumber(&end, end_);
  if (kind == Kind::kBadWord || (end < end_ && IsInWord(*end))) {
    end = std::find_if_not(end, end_, IsInWord);
    if (end == at) return Fail(at, "a value");
    kind = KindOfWord({at, end});
  }
  AddToken(kind, at, end);
  return end;
}

const char* Document::ParseContainer(const char* at, int depth) {
  if (depth > kMaxDepth) {
    const char* const end = FindValueEnd(at, end_);
    AddToken(Kind::kTooDeep, at, end);
    fault_ = TooDeep();
    return end == end_ ? nullptr : end;
  }
  const bool is_dict = *at == '{';
  const int64_t own = tokens_.size();
  AddToken(is_dict ? Kind::kDict : Kind::kList, at, at);
  const auto is = [&](char c) { return at < end_ && *at == c; };
  at = SkipSpaces(at + 1);
  while (!is(is_dict ? '}' : ']')) {
    if (tokens_.size() > own + 1) {
      if (!is(',')) return Fail(at, is_dict ? "',' or '}'" : "',' or ']'");
      at = SkipSpaces(at + 1);
    }
    if (is_dict) {
      if (!is('"')) return Fail(at, "a key in double quotes");
      if ((at = ParseString(at)) == nullptr) return nullptr;
      at = SkipSpaces(at);
      if (!is(':')) return Fail(at, "':'");
      ++at;
    }
    if ((at = ParseValue(at, depth)) == nullptr) return nullptr;
  }
  tokens_.data()[own].size = tokens_.size() - own - 1;
  return at + 1;
}

Result<std::string_view> Document::Bytes(const Token& string) {
  return string.plain ? Raw(string) : Unescape(Raw(string), unescaped_.Peek(string.size));
}

Result<std::string_view> Document::Text(const Token& string) {
  RT_ASSIGN(const std::string_view text, Bytes(string));
  if (FindInvalidUtf8(text) == std::string_view::npos) [[likely]] {
    return text;
  }
  const std::string detail = DescribeInvalidByte(Raw(string));
  if (detail.empty()) return Status::DataError("a string escapes half of a surrogate pair");
  return Status::DataError("a string is not valid in the file's encoding", detail,
                           ": pass that, such as ", Argument{"encoding", "'cp1252'"});
}

std::string_view Document::EscapedName(const Token& key) {
  const Result<std::string_view> name = Bytes(key);
  return name.ok() ? names_.emplace_front(*name) : Raw(key);
}

void Document::AddMembers(const Token& dict, std::vector<Member>* members) {
  constexpr size_t kFew = 16;  // These are searched one by one, and later ones are hashed.
  const size_t first = members->size();
  std::unordered_map<std::string_view, size_t> later;
  for (const Token* key = dict.first(); key < dict.end(); key = key->first()->end()) {
    const Member member{Name(*key), key};
    size_t at = first;
    const size_t few_end = std::min(members->size(), first + kFew);
    while (at < few_end && (*members)[at].name != member.name) ++at;
    if (at == first + kFew) at = later.try_emplace(member.name, members->size()).first->second;
    if (at == members->size()) members->emplace_back();
    (*members)[at] = member;
  }
}

const Token* Document::Find(const Token& dict, std::string_view name) {
  const Token* found = nullptr;
  for (const Token* key = dict.first(); key < dict.end(); key = key->first()->end()) {
    if (Name(*key) == name) found = key->first();
  }
  return found;
}

Status Document::Write(const Token& value, object::Writer* out) {
  switch (value.kind) {
    case Kind::kNull:
      out->AddNull();
      break;
    case Kind::kNan:
    case Kind::kFloat:
      out->AddFloat(ToDouble(Raw(value)));
      break;
    case Kind::kBool:
      out->AddBool(Raw(value) == "true");
      break;
    case Kind::kInteger:
      if (int64_t small = 0; ParseNumber(Raw(value), &small) == std::errc()) {
        out->AddInt(small);
      } else if (uint64_t large = 0; ParseNumber(Raw(value), &large) == std::errc()) {
        out->AddUInt(large);
      } else {
        out->AddText(object::Kind::kBigInt, Raw(value));
      }
      break;
    case Kind::kText: {
      RT_ASSIGN(const std::string_view text, Text(value));
      out->AddText(object::Kind::kStr, text);
      break;
    }
    case Kind::kBadWord:
      return Status::DataError(Quote(Raw(value).substr(0, 60)), " is not JSON");
    case Kind::kTooDeep:
      return TooDeep();
    case Kind::kList: {
      const int64_t begun = out->Begin(object::Kind::kList);
      for (const Token* item = value.first(); item < value.end(); item = item->end()) {
        RT_TRY(Write(*item, out));
      }
      out->End(begun);
      break;
    }
    case Kind::kDict:
      return WriteDict(value, out);
  }
  return {};
}

Status Document::WriteDict(const Token& dict, object::Writer* out) {
  const int64_t begun = out->Begin(object::Kind::kDict);
  const size_t first = members_.size();
  AddMembers(dict, &members_);
  for (size_t i = first; i < members_.size(); ++i) {
    RT_TRY(Write(*members_[i].key, out));
    RT_TRY(Write(members_[i].value(), out));
  }
  members_.resize(first);
  out->End(begun);
  return {};
}

}  // namespace rowtree::json
