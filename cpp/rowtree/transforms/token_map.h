// A hash table from tokens to numbers: their counts, or their ids.
#pragma once

#include <functional>

#include "rowtree/core/column.h"

namespace rowtree {

struct TokenEntry {
  std::string_view token;
  int64_t value;
};

// A token of up to 15 bytes lies in its slot, so most searches touch one cache line, and the calls
// that take many tokens overlap those misses. Only const calls may run at the same time.
class TokenMap {
 public:
  static constexpr int32_t kAbsent = -1;

  TokenMap();
  TokenMap(const TokenMap&) = delete;
  TokenMap(TokenMap&&) = default;
  TokenMap& operator=(const TokenMap&) = delete;
  TokenMap& operator=(TokenMap&&) = default;
  ~TokenMap() = default;

  int64_t size() const { return size_; }
  // Of the tokens that are too long for a slot.
  int64_t long_bytes() const { return std::ssize(long_tokens_); }

  // Adds each value to its token's, which starts at 0.
  void Add(std::span<const TokenEntry> entries);
  // Adds 1 for each of `count` elements of a text column.
  void Count(const Column& texts, int64_t first, int64_t count);
  void Reserve(int64_t tokens);
  // Keeps the memory.
  void Clear();

  // The token's value, or kAbsent.
  int64_t Find(std::string_view token) const;
  // The same for consecutive elements of a text column. Every value must fit.
  void Find(const Column& texts, int64_t first, std::span<int32_t> values) const;

  // In no fixed order. The views last until the map changes.
  void ForEach(const std::function<void(const TokenEntry&)>& use) const;

 private:
  // A short token's bytes, padded with zeros; or a long one's hash and offset in `long_tokens_`.
  // The last byte says which, and how long a short one is. It is 0 only in a free slot.
  struct Key {
    uint64_t low;
    uint64_t high;
  };
  struct Slot {
    Key key;
    int64_t value;
  };

  Key KeyOf(std::string_view token, const char* readable_end) const;
  Slot* HomeOf(Key key) const;
  std::string_view TokenOf(const Slot& slot) const;
  template <typename Match>
  Slot* Probe(Slot* home, Match match) const;
  template <typename Tokens, typename Use>
  void Search(const Tokens& tokens, int64_t first, int64_t count, Use use) const;
  template <typename Tokens>
  void AddAll(const Tokens& tokens, int64_t count);
  void Claim(Slot* slot, Key key, std::string_view token);

  Key seed_;  // Its own, or adding one map to another in slot order would take quadratic time.
  Array<Slot> slots_;
  int shift_ = 0;
  int64_t size_ = 0;
  std::string long_tokens_;  // Each after its length.
};

}  // namespace rowtree
