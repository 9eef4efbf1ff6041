#include "rowtree/transforms/token_map.h"

#include <sys/mman.h>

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
constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
constexpr int64_t kBatch = 128;  // Tokens whose slots are fetched together.

// The 16 bytes from `16 - n` on keep the first n of a key.
constexpr std::string_view kMasks{
    "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
    "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0",
    2 * kKeyBytes};

// Drawn for each process, so that no corpus can be made to collide.
const uint64_t kLowSeed = Derive(std::random_device()(), 0);
const uint64_t kHighSeed = Derive(std::random_device()(), 1);
std::atomic<uint64_t> maps_made = 0;

uint64_t Fold(uint64_t a, uint64_t b) {
  const __uint128_t product = __uint128_t{a} * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// For at least 16 bytes.
uint64_t HashLong(std::string_view token) {
  uint64_t hash = Derive(kHighSeed, token.size());
  for (size_t next = 0; next < token.size(); next += kKeyBytes) {
    const char* at = token.data() + std::min(next, token.size() - kKeyBytes);
    hash = Fold(Load<uint64_t>(at) ^ kLowSeed, Load<uint64_t>(at + 8) ^ hash);
  }
  return hash;
}

// Zeros. Many get huge pages, without which a search waits mostly for the page table.
std::shared_ptr<char> AllocateZeros(size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  if (bytes < kHugePage) {
    std::shared_ptr<char> small = Allocate(static_cast<int64_t>(bytes));
    std::memset(small.get(), 0, bytes);
    return small;
  }
  const size_t mapped = bytes + (2 * kHugePage);
  void* base = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) throw std::bad_alloc();
  madvise(base, mapped, MADV_HUGEPAGE);  // Only a hint.
  char* aligned = static_cast<char*>(base) + (-reinterpret_cast<uintptr_t>(base) % kHugePage);
  return {aligned, [base, mapped](char* /*aligned*/) { munmap(base, mapped); }};
}

}  // namespace

// A short token's bytes, padded with zeros, or a long one's hash. The last byte says which, and how
// long a short one is.
struct TokenMap::Key {
  [[gnu::always_inline]] static Key Of(std::string_view token, const char* readable_end) {
    if (token.size() >= kKeyBytes) [[unlikely]] {
      return {HashLong(token), kLongTag};
    }
    const auto cut = [&](const char* bytes) {
      const char* mask = kMasks.data() + kKeyBytes - token.size();
      return Key{Load<uint64_t>(bytes) & Load<uint64_t>(mask),
                 (Load<uint64_t>(bytes + 8) & Load<uint64_t>(mask + 8)) |
                     ((token.size() + 1) << kTagShift)};
    };
    if (readable_end - token.data() >= int64_t{kKeyBytes}) [[likely]] {
      return cut(token.data());
    }
    std::array<char, kKeyBytes> padded{};
    CopyBytes(token, padded.data());
    return cut(padded.data());
  }
  static Key Of(std::string_view token) { return Of(token, token.data() + token.size()); }

  // Best in its top bits.
  uint64_t Hash(uint64_t salt = 0) const {
    return (Fold(low ^ kLowSeed, high ^ kHighSeed) ^ salt) * kGoldenRatio;
  }

  uint64_t low;
  uint64_t high;
};

struct TokenMap::Slot {
  bool free() const { return stored.high == 0; }
  Key key() const { return {stored.low, std::min(stored.high, kLongTag)}; }

  Key stored;  // A long token's offset in `long_tokens_` is added to `high`.
  int64_t value;
};

// The forms in which tokens come.

struct TokenMap::ColumnTokens {
  ColumnTokens(const Column& column, int64_t from, int64_t count)
      : texts(column), first(from), end(column.address(from + count)) {}

  std::string_view token(int64_t i) const { return texts.element(first + i); }
  [[gnu::always_inline]] Key key(int64_t i) const { return Key::Of(token(i), end); }
  static int64_t value(int64_t /*i*/) { return 1; }

  const Column& texts;
  int64_t first;
  const char* end;
};

struct TokenMap::EntryTokens {
  std::string_view token(int64_t i) const { return entries[i].token; }
  Key key(int64_t i) const { return Key::Of(token(i)); }
  int64_t value(int64_t i) const { return entries[i].value; }

  std::span<const TokenEntry> entries;
};

struct TokenMap::HandTokens {
  std::string_view token(int64_t i) const { return map.TokenOf(map.slots_[hand[i]]); }
  Key key(int64_t i) const { return map.slots_[hand[i]].key(); }
  int64_t value(int64_t i) const { return map.slots_[hand[i]].value; }

  const TokenMap& map;
  const Hand& hand;
};

TokenMap::TokenMap() : salt_(Derive(kLowSeed, maps_made++)) { Reserve(1); }

std::string_view TokenMap::TokenOf(const Slot& slot) const {
  const uint64_t high = slot.stored.high;
  if (high < kLongTag) return {reinterpret_cast<const char*>(&slot), (high >> kTagShift) - 1};
  const char* length = long_tokens_.data() + (high - kLongTag);
  return {length + sizeof(size_t), Load<size_t>(length)};
}

// A function from a key to the slot at which its search starts.
auto TokenMap::Homes() const {
  const int shift = 64 - std::countr_zero(static_cast<uint64_t>(slots_.size()));
  return [slots = slots_.data(), salt = salt_, shift](Key key) {
    return slots + (key.Hash(salt) >> shift);
  };
}

// The first slot from `home` on that matches or is free.
template <typename Match>
TokenMap::Slot* TokenMap::Probe(Slot* home, Match match) const {
  Slot* slot = home;
  while (!match(*slot) && !slot->free()) {
    if (++slot == slots_.end()) slot = slots_.begin();
  }
  return slot;
}

// Calls `use(i, key, slot)` for a batch of tokens, with a free slot for one that is absent.
template <typename Tokens, typename Use>
void TokenMap::Search(const Tokens& from, int64_t first, int64_t count, Use use) const {
  const Tokens tokens = from;  // A copy can stay in registers.
  const auto home_of = Homes();
  std::array<Key, kBatch> keys;
  std::array<Slot*, kBatch> homes;
  for (int64_t i = 0; i < count; ++i) {
    const Key key = tokens.key(first + i);
    keys[i] = key;
    homes[i] = home_of(key);
    __builtin_prefetch(homes[i]);
    __builtin_prefetch(homes[i] + 1);  // A slot may span two lines, and a search two slots.
  }
  for (int64_t i = 0; i < count; ++i) {
    const Key key = keys[i];
    const auto same_short = [&](const Slot& slot) {
      return ((slot.stored.low ^ key.low) | (slot.stored.high ^ key.high)) == 0;
    };
    const auto same_long = [&](const Slot& slot) {
      return slot.stored.low == key.low && slot.stored.high >= kLongTag &&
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
      if (slot->free()) [[unlikely]] {
        Claim(slot, key, tokens.token(i));
      }
      slot->value += tokens.value(i);
    });
  }
}

// Finds the slots that are taken without a branch for each, which would be a coin's toss.
template <typename Use>
void TokenMap::ForEachPlace(Use use) const {
  std::array<int64_t, kBatch> taken;
  for (int64_t first = 0; first < slots_.size(); first += kBatch) {
    size_t count = 0;
    for (int64_t place = first; place < std::min(first + kBatch, slots_.size()); ++place) {
      taken[count] = place;
      count += slots_[place].free() ? 0 : 1;
    }
    for (const int64_t place : std::span(taken).first(count)) use(place);
  }
}

void TokenMap::Claim(Slot* slot, Key key, std::string_view token) {
  if (key.high == kLongTag) {
    key.high += long_tokens_.size();
    const size_t length = token.size();
    long_tokens_.append(reinterpret_cast<const char*>(&length), sizeof length).append(token);
  }
  slot->stored = key;
  ++size_;
}

void TokenMap::Add(std::span<const TokenEntry> entries) {
  AddAll(EntryTokens{entries}, std::ssize(entries));
}

void TokenMap::Add(const TokenMap& other, const Hand& hand) {
  Reserve(std::ssize(hand));
  AddAll(HandTokens{other, hand}, std::ssize(hand));
}

void TokenMap::Count(const Column& texts, int64_t first, int64_t count) {
  AddAll(ColumnTokens(texts, first, count), count);
}

void TokenMap::Reserve(int64_t tokens) {
  if (2 * tokens <= slots_.size()) return;
  const size_t capacity = std::bit_ceil(static_cast<size_t>(2 * tokens));
  const Array<Slot> old = std::exchange(
      slots_, {std::reinterpret_pointer_cast<Slot>(AllocateZeros(capacity * sizeof(Slot))),
               static_cast<int64_t>(capacity)});
  const auto home_of = Homes();
  for (const Slot& slot : old) {
    if (!slot.free()) *Probe(home_of(slot.key()), [](const Slot&) { return false; }) = slot;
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
    if (!slot->free()) entry.value = slot->value;
  });
  return entry.value;
}

void TokenMap::Find(const Column& texts, int64_t first, std::span<int32_t> values) const {
  const int64_t count = std::ssize(values);
  const ColumnTokens tokens(texts, first, count);
  for (int64_t done = 0; done < count; done += kBatch) {
    Search(tokens, done, std::min(kBatch, count - done),
           [&](int64_t i, Key /*key*/, const Slot* slot) {
             values[i] = slot->free() ? kAbsent : static_cast<int32_t>(slot->value);
           });
  }
}

void TokenMap::ForEach(const std::function<void(const TokenEntry&)>& use) const {
  ForEachPlace([&](int64_t place) { use({TokenOf(slots_[place]), slots_[place].value}); });
}

std::vector<TokenMap::Hand> TokenMap::Deal(int64_t hands) const {
  std::vector<Hand> dealt(hands);
  for (Hand& hand : dealt) hand.reserve(size_ * 9 / 8 / hands);
  ForEachPlace(
      [&](int64_t place) { dealt[Below(slots_[place].key().Hash(), hands)].push_back(place); });
  return dealt;
}

int64_t TokenMap::HandOf(std::string_view token, int64_t hands) {
  return Below(Key::Of(token).Hash(), hands);
}

}  // namespace rowtree
