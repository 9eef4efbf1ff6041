// Parsing one JSON value, with NaN, Infinity and -Infinity as Python writes them.
//
// Parsing finds only the structure. Strings and numbers are converted and checked when they are
// asked for, so a fault in a value that nobody reads costs nothing.
#pragma once

#include <forward_list>
#include <vector>

#include "rowtree/data/object.h"

namespace rowtree::json {

inline constexpr int64_t kMaxRowBytes = 64 << 20;
inline constexpr int kMaxDepth = 64;

enum class Kind : uint8_t {
  kNull,
  kNan,
  kBool,
  kInteger,
  kFloat,
  kText,
  kBadWord,  // Such as None or 007.
  kTooDeep,  // A list or dict past kMaxDepth.
  kList,
  kDict,
};

// A value or a key. A list's token is followed by those of its items, and a dict's by those of each
// key and its value.
struct Token {
  Kind kind;
  bool plain;      // A string is plain if it has no escape and no control character.
  uint32_t start;  // Its offset in the text, after any opening quote.
  uint32_t size;   // In bytes, or for a list or a dict in the tokens that it holds.

  // NaN is what pandas writes for a missing value of any type.
  bool missing() const { return kind <= Kind::kNan; }
  bool number() const { return kind == Kind::kInteger || kind == Kind::kFloat; }
  const Token* first() const { return this + 1; }
  // Returns the token after this value and all that it holds.
  const Token* end() const { return first() + (kind >= Kind::kList ? size : 0); }
};

inline bool IsSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// Returns the first comma or closing bracket that is outside all strings, lists and dicts, or else
// `end`. It checks nothing.
const char* FindValueEnd(const char* at, const char* end);

// Converts the text of a kInteger or kFloat to the nearest double, as Python does.
double ToDouble(std::string_view number);
// Returns whether a double holds this kInteger exactly.
bool FitsDouble(std::string_view integer);

// Holds the tokens of one value at a time.
class Document {
 public:
  struct Member {
    std::string_view name;  // It has not been checked; `Text` of the key does that.
    const Token* key;
    const Token& value() const { return *key->first(); }
  };

  // `text` must outlive all use of the tokens, and be at most kMaxRowBytes long.
  Status Parse(std::string_view text);

  const Token& root() const { return *tokens_.data(); }
  // Returns a scalar as it is written. A string has no quotes.
  std::string_view Raw(const Token& scalar) const { return {begin_ + scalar.start, scalar.size}; }
  // These resolve a string's escapes, and `Text` also checks that it is valid UTF-8. The view is
  // valid until the next call of either.
  Result<std::string_view> Bytes(const Token& string);
  Result<std::string_view> Text(const Token& string);
  // Returns a key for comparing. The view is valid until the next `Parse`.
  std::string_view Name(const Token& key) { return key.plain ? Raw(key) : EscapedName(key); }

  // Appends a dict's members. A repeated key keeps its first place and its last value.
  void AddMembers(const Token& dict, std::vector<Member>* members);
  // Returns the value of a dict's key, or null if it has none.
  const Token* Find(const Token& dict, std::string_view name);

  // Writes a value as Python's json would load it.
  Status Write(const Token& value, object::Writer* out);

 private:
  // These return the position after what they parsed, or null after noting a fault.
  const char* ParseValue(const char* at, int depth);
  const char* ParseString(const char* at);
  const char* ParseWord(const char* at);
  const char* ParseContainer(const char* at, int depth);
  const char* Fail(const char* at, const char* expected);

  const char* SkipSpaces(const char* at) const;
  void AddToken(Kind kind, const char* start, const char* end, bool plain = true);
  std::string_view EscapedName(const Token& key);
  Status WriteDict(const Token& dict, object::Writer* out);

  const char* begin_ = nullptr;
  const char* end_ = nullptr;
  ArrayBuilder<Token> tokens_;
  Status fault_;

  ArrayBuilder<char> unescaped_;
  std::forward_list<std::string> names_;  // The keys that had escapes.
  std::vector<Member> members_;           // Those of each dict that is being written.
};

}  // namespace rowtree::json
