#include "rowtree/transforms/token_map.h"

#include <array>
#include <atomic>
#include <random>

#include "rowtree/core/bytes.h"
#include "rowtree/core/random.h"

namespace rowtree {
namespace {

constexpr size_t kKeyBytes = 16;
constexpr int kTagShift = 56;
constexpr uint64_t kLongTag = uint64_t{0xff} << kTagShift;
constexpr int64_t kBatch = 64;  // Tokens whose slots are fetched together.

// The 16 bytes from `16 - n` on keep the first n of a key.
constexpr std::string_view kMasks{
    "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
    "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0",
    2 * kKeyBytes};

uint64_t FreshSeed() {
  static const uint64_t kOfProcess = std::random_device()();
  static std::atomic<uint64_t> drawn = 0;
  return Derive(kOfProcess, drawn++);
}

uint64_t Fold(uint64_t a, uint64_t b) {
  const __uint128_t product = __uint128_t{a} * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// For at least 16 bytes.
uint64_t HashLong(std::string_view token, uint64_t seed, uint64_t other_seed) {
  uint64_t hash = other_seed + token.size();
  for (size_t next = 0; next < token.size(); next += kKeyBytes) {
    const char* at = token.data() + std::min(next, token.size() - kKeyBytes);
    hash = Fold(Load<uint64_t>(at) ^ seed, Load<uint64_t>(at + 8) ^ hash);
  }
  return hash;
}

// The two forms in which tokens come.

struct ColumnTokens {
  ColumnTokens(const Column& column, int64_t from, int64_t count)
      : texts(column), first(from), end(column.address(from + count)) {}

  std::string_view token(int64_t i) const { return texts.element(first + i); }
  const char* readable_end(std::string_view /*token*/) const { return end; }
  static int64_t value(int64_t /*i*/) { return 1; }

  const Column& texts;
  int64_t first;
  const char* end;
};

struct EntryTokens {
  std::string_view token(int64_t i) const { return entries[i].token; }
  static const char* readable_end(std::string_view token) { return token.data() + token.size(); }
  int64_t value(int64_t i) const { return entries[i].value; }

  std::span<const TokenEntry> entries;
};

}  // namespace

TokenMap::TokenMap() : seed_{FreshSeed(), FreshSeed()} { Reserve(1); }

[[gnu::always_inline]] inline TokenMap::Key TokenMap::KeyOf(std::string_view token,
                                                            const char* readable_end) const {
  if (token.size() >= kKeyBytes) [[unlikely]] {
    return {HashLong(token, seed_.low, seed_.high), kLongTag};
  }
  const auto cut = [&](const char* bytes) {
    const char* mask = kMasks.data() + kKeyBytes - token.size();
    return Key{
        Load<uint64_t>(bytes) & Load<uint64_t>(mask),
        (Load<uint64_t>(bytes + 8) & Load<uint64_t>(mask + 8)) | ((token.size() + 1) << kTagShift)};
  };
  if (readable_end - token.data() >= int64_t{kKeyBytes}) [[likely]] {
    return cut(token.data());
  }
  std::array<char, kKeyBytes> padded{};
  CopyBytes(token, padded.data());
  return cut(padded.data());
}

inline TokenMap::Slot* TokenMap::HomeOf(Key key) const {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return &slots_[(Fold(key.low ^ seed_.low, key.high ^ seed_.high) * kGoldenRatio) >> shift_];
}

std::string_view TokenMap::TokenOf(const Slot& slot) const {
  if (slot.key.high < kLongTag) {
    return {reinterpret_cast<const char*>(&slot.key), (slot.key.high >> kTagShift) - 1};
  }
  const char* length = long_tokens_.data() + (slot.key.high - kLongTag);
  return {length + sizeof(size_t), Load<size_t>(length)};
}

// The first slot from `home` on that matches or is free.
template <typename Match>
TokenMap::Slot* TokenMap::Probe(Slot* home, Match match) const {
  Slot* slot = home;
  while (!match(*slot) && slot->key.high != 0) {
    if (++slot == slots_.end()) slot = slots_.begin();
  }
  return slot;
}

// Calls `use(i, key, slot)` for a batch of tokens, with a free slot for one that is absent.
template <typename Tokens, typename Use>
void TokenMap::Search(const Tokens& tokens, int64_t first, int64_t count, Use use) const {
  std::array<Key, kBatch> keys;
  std::array<Slot*, kBatch> homes;
  for (int64_t i = 0; i < count; ++i) {
    const std::string_view token = tokens.token(first + i);
    const Key key = KeyOf(token, tokens.readable_end(token));
    keys[i] = key;
    homes[i] = HomeOf(key);
    __builtin_prefetch(homes[i]);
    __builtin_prefetch(homes[i] + 1);  // A slot may span two lines, and a search two slots.
  }
  for (int64_t i = 0; i < count; ++i) {
    const Key key = keys[i];
    const auto same_short = [&](const Slot& slot) {
      return ((slot.key.low ^ key.low) | (slot.key.high ^ key.high)) == 0;
    };
    const auto same_long = [&](const Slot& slot) {
      return slot.key.low == key.low && slot.key.high >= kLongTag &&
             TokenOf(slot) == tokens.token(first + i);
    };
    use(first + i, key,
        key.high == kLongTag ? Probe(homes[i], same_long) : Probe(homes[i], same_short));
  }
}

template <typename Tokens>
void TokenMap::AddAll(const Tokens& tokens, int64_t count) {
  for (int64_t first = 0; first < count; first += kBatch) {
    const int64_t batch = std::min(kBatch, count - first);
    Reserve(size_ + batch);
    Search(tokens, first, batch, [&](int64_t i, Key key, Slot* slot) {
      if (slot->key.high == 0) [[unlikely]] {
        Claim(slot, key, tokens.token(i));
      }
      slot->value += tokens.value(i);
    });
  }
}

void TokenMap::Claim(Slot* slot, Key key, std::string_view token) {
  if (key.high == kLongTag) {
    key.high += long_tokens_.size();
    const size_t length = token.size();
    long_tokens_.append(reinterpret_cast<const char*>(&length), sizeof length).append(token);
  }
  slot->key = key;
  ++size_;
}

void TokenMap::Add(std::span<const TokenEntry> entries) {
  AddAll(EntryTokens{entries}, std::ssize(entries));
}

void TokenMap::Count(const Column& texts, int64_t first, int64_t count) {
  AddAll(ColumnTokens(texts, first, count), count);
}

void TokenMap::Reserve(int64_t tokens) {
  if (2 * tokens <= slots_.size()) return;
  const uint64_t capacity = std::bit_ceil(static_cast<uint64_t>(2 * tokens));
  const Array<Slot> old = std::exchange(slots_, Array<Slot>(static_cast<int64_t>(capacity)));
  std::ranges::fill(slots_, Slot{});
  shift_ = 64 - std::countr_zero(capacity);
  for (const Slot& slot : old) {
    if (slot.key.high == 0) continue;
    Slot* home = HomeOf({slot.key.low, std::min(slot.key.high, kLongTag)});
    *Probe(home, [](const Slot& /*taken*/) { return false; }) = slot;
  }
}

void TokenMap::Clear() {
  std::ranges::fill(slots_, Slot{});
  size_ = 0;
  long_tokens_.clear();
}

int64_t TokenMap::Find(std::string_view token) const {
  TokenEntry entry{token, kAbsent};
  Search(EntryTokens{{&entry, 1}}, 0, 1, [&](int64_t /*i*/, Key /*key*/, const Slot* slot) {
    if (slot->key.high != 0) entry.value = slot->value;
  });
  return entry.value;
}

void TokenMap::Find(const Column& texts, int64_t first, std::span<int32_t> values) const {
  const int64_t count = std::ssize(values);
  const ColumnTokens tokens(texts, first, count);
  for (int64_t done = 0; done < count; done += kBatch) {
    Search(tokens, done, std::min(kBatch, count - done),
           [&](int64_t i, Key /*key*/, const Slot* slot) {
             values[i] = slot->key.high == 0 ? kAbsent : static_cast<int32_t>(slot->value);
           });
  }
}

void TokenMap::ForEach(const std::function<void(const TokenEntry&)>& use) const {
  for (const Slot& slot : slots_) {
    if (slot.key.high != 0) use({TokenOf(slot), slot.value});
  }
}

}  // namespace rowtree
