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

  // Some entries of one map, by their places in it.
  using Hand = std::vector<int64_t>;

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
  void Add(const TokenMap& other, const Hand& hand);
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

  // Shares out the entries evenly. Every map of a process gives a token to the hand `HandOf` it.
  std::vector<Hand> Deal(int64_t hands) const;
  static int64_t HandOf(std::string_view token, int64_t hands);

 private:
  struct Key;
  struct Slot;
  struct ColumnTokens;
  struct EntryTokens;
  struct HandTokens;

  std::string_view TokenOf(const Slot& slot) const;
  auto Homes() const;
  template <typename Match>
  Slot* Probe(Slot* home, Match match) const;
  template <typename Tokens, typename Use>
  void Search(const Tokens& tokens, int64_t first, int64_t count, Use use) const;
  template <typename Tokens>
  void AddAll(const Tokens& tokens, int64_t count);
  template <typename Use>
  void ForEachPlace(Use use) const;
  void Claim(Slot* slot, Key key, std::string_view token);

  uint64_t salt_;  // Its own, or adding one map to another in slot order would take quadratic time.
  Array<Slot> slots_;
  int64_t size_ = 0;
  std::string long_tokens_;  // Each after its length.
};

}  // namespace rowtree
