#include "rowtree/transforms/text/token_map.h"

#include <sys/mman.h>

#include <atomic>
#include <random>

#include "rowtree/base/bytes.h"
#include "rowtree/base/random.h"
#include "rowtree/platform/platform.h"

namespace rowtree {
namespace {

constexpr size_t kKeyBytes = 16;
constexpr int kTagShift = 56;
constexpr uint64_t kLongTag = uint64_t{0xff} << kTagShift;
constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
constexpr int64_t kBatch = 128;  // Tokens whose slots are fetched together.

using Halves = uint64_t __attribute__((vector_size(kKeyBytes)));

// Turns the 16 bytes at a short token into its key. There is one for each length of token.
struct KeyMask {
  Halves keep;
  Halves tag;
};
constexpr auto kKeyMasks = [] {
  const auto ones = [](size_t bytes) {
    return bytes >= 8 ? ~uint64_t{0} : (1ULL << 8 * bytes) - 1;
  };
  std::array<KeyMask, kKeyBytes> masks{};
  for (size_t size = 0; size < kKeyBytes; ++size) {
    masks[size] = {Halves{ones(size), ones(size > 8 ? size - 8 : 0)},
                   Halves{0, (size + 1) << kTagShift}};
  }
  return masks;
}();

// The seeds are random in each process, so that no corpus can be crafted to collide.
const uint64_t kLowSeed = DeriveKey(std::random_device()(), 0);
const uint64_t kHighSeed = DeriveKey(std::random_device()(), 1);
std::atomic<uint64_t> maps_made = 0;

uint64_t Fold(uint64_t a, uint64_t b) {
  const __uint128_t product = __uint128_t{a} * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// The token must have at least 16 bytes.
[[gnu::noinline]] uint64_t HashLong(std::string_view token) {
  uint64_t hash = DeriveKey(kHighSeed, token.size());
  for (size_t next = 0; next < token.size(); next += kKeyBytes) {
    const char* at = token.data() + std::min(next, token.size() - kKeyBytes);
    hash = Fold(Load<uint64_t>(at) ^ kLowSeed, Load<uint64_t>(at + 8) ^ hash);
  }
  return hash;
}

// Returns zeroed memory. Large tables get huge pages, or lookups would mostly wait on TLB misses.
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
  platform::PreferHugePages(base, mapped);
  char* aligned = static_cast<char*>(base) + (-reinterpret_cast<uintptr_t>(base) % kHugePage);
  return {aligned, [base, mapped](char* /*aligned*/) { munmap(base, mapped); }};
}

}  // namespace

// A short token's bytes padded with zeros, or a long token's hash. The last byte is the short
// token's length plus one, or 0xff for a long token.
struct TokenMap::Key {
  // It reads 16 bytes, however short the token is.
  [[gnu::always_inline]] static Key OfPadded(const char* token, size_t size) {
    if (size >= kKeyBytes) [[unlikely]] {
      return {Halves{HashLong({token, size}), kLongTag}};
    }
    return {(Load<Halves>(token) & kKeyMasks[size].keep) | kKeyMasks[size].tag};
  }

  static Key Of(std::string_view token) {
    if (token.size() >= kKeyBytes) return OfPadded(token.data(), token.size());
    std::array<char, kKeyBytes> padded{};
    CopyBytes(token, padded.data());
    return OfPadded(padded.data(), token.size());
  }

  uint64_t Hash() const { return Fold(halves[0] ^ kLowSeed, halves[1] ^ kHighSeed); }

  Halves halves;
};

// These adapters give `Search` one interface to tokens from columns, entries and partitions.

// If `Padded`, there must be 16 bytes to read at each.
template <bool Padded>
struct TokenMap::ColumnTokens {
  std::string_view token(int64_t i) const { return {data + starts[i], data + starts[i + 1]}; }
  [[gnu::always_inline]] Key key(int64_t i) const {
    return Padded ? Key::OfPadded(data + starts[i], starts[i + 1] - starts[i]) : Key::Of(token(i));
  }
  static int64_t value(int64_t /*i*/) { return 1; }

  const char* data;
  const int64_t* starts;
};

struct TokenMap::EntryTokens {
  std::string_view token(int64_t i) const { return entries[i].token; }
  Key key(int64_t i) const { return Key::Of(token(i)); }
  int64_t value(int64_t i) const { return entries[i].value; }

  const TokenEntry* entries;
};

struct TokenMap::PartitionTokens {
  std::string_view token(int64_t i) const { return map->TokenOf(slots[i]); }
  Key key(int64_t i) const { return KeyOf(slots[i]); }
  int64_t value(int64_t i) const { return slots[i].value; }

  const TokenMap* map;
  const Slot* slots;
};

TokenMap::TokenMap() : multiplier_(DeriveKey(kLowSeed, maps_made++) | 1) { Reserve(1); }

TokenMap::Key TokenMap::KeyOf(const Slot& slot) {
  return {Halves{slot.low, std::min(slot.high, kLongTag)}};
}

std::string_view TokenMap::TokenOf(const Slot& slot) const {
  if (slot.high < kLongTag) {
    return {reinterpret_cast<const char*>(&slot), (slot.high >> kTagShift) - 1};
  }
  const char* token = long_tokens_.data() + (slot.high - kLongTag);
  return {token, Load<size_t>(token - sizeof(size_t))};
}

// Returns a function from a key to the slot at which its probe starts.
auto TokenMap::Homes() const {
  const int shift = 64 - std::countr_zero(static_cast<uint64_t>(slots_.size()));
  return [slots = slots_.data(), multiplier = multiplier_, shift](Key key) {
    return slots + (key.Hash() * multiplier >> shift);
  };
}

// Returns the first slot, from `home` on, that matches or is free.
TokenMap::Slot* TokenMap::Probe(Slot* home, auto match) const {
  Slot* slot = home;
  while (!match(*slot) && !slot->free()) {
    if (++slot == slots_.end()) slot = slots_.begin();
  }
  return slot;
}

// Calls `found(i, slot)` or `absent(i, key, free_slot)` for each of a batch of tokens.
[[gnu::noinline]] void TokenMap::Search(auto tokens, int64_t first, int64_t count, auto found,
                                        auto absent) const {
  const auto home_of = Homes();
  std::array<Key, kBatch> keys;
  std::array<Slot*, kBatch> homes;
  for (int64_t i = 0; i < count; ++i) {
    keys[i] = tokens.key(first + i);
    homes[i] = home_of(keys[i]);
    __builtin_prefetch(homes[i]);
    __builtin_prefetch(homes[i] + 1);  // A slot may span two lines, and a search two slots.
  }
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t low = keys[i].halves[0];
    const uint64_t high = keys[i].halves[1];
    // Never true of a long token, whose slot holds its offset too.
    const auto same_short = [&](const Slot& slot) { return slot.low == low && slot.high == high; };
    const auto same_long = [&](const Slot& slot) {
      return slot.low == low && slot.high > kLongTag && TokenOf(slot) == tokens.token(first + i);
    };
    Slot* slot = homes[i];
    if (!same_short(*slot)) [[unlikely]] {
      slot = high == kLongTag ? Probe(slot, same_long) : Probe(slot, same_short);
      if (slot->free()) {
        absent(first + i, keys[i], slot);
        continue;
      }
    }
    found(first + i, slot);
  }
}

void TokenMap::AddAll(auto tokens, int64_t first, int64_t end) {
  const auto found = [&](int64_t i, Slot* slot) { slot->value += tokens.value(i); };
  const auto absent = [&](int64_t i, Key key, Slot* slot) {
    *slot = {key.halves[0], key.halves[1], tokens.value(i)};
    if (slot->high == kLongTag) slot->high += StoreLong(tokens.token(i));
    ++size_;
  };
  for (; first < end; first += kBatch) {
    const int64_t count = std::min(kBatch, end - first);
    Reserve(size_ + count);
    Search(tokens, first, count, found, absent);
  }
}

// Calls `use(tokens, first, end)` on two ranges that cover [0, count): the tokens at which 16 bytes
// can safely be read, and the rest.
void TokenMap::WithTokens(const Column& texts, int64_t first, int64_t count, auto use) {
  const ColumnTokens<true> tokens{texts.memory().data(), texts.text_starts() + first};
  const int64_t* last = std::upper_bound(tokens.starts, tokens.starts + count,
                                         texts.memory().size() - int64_t{kKeyBytes});
  use(tokens, 0, last - tokens.starts);
  use(ColumnTokens<false>{tokens.data, tokens.starts}, last - tokens.starts, count);
}

// Collects the occupied slots without a branch for each, which could not be predicted.
void TokenMap::ForEachOccupied(const Array<Slot>& slots, auto use) {
  std::array<const Slot*, kBatch> occupied;
  for (int64_t first = 0; first < slots.size(); first += kBatch) {
    size_t count = 0;
    for (const Slot& slot : std::span(&slots[first], std::min(kBatch, slots.size() - first))) {
      occupied[count] = &slot;
      count += slot.free() ? 0 : 1;
    }
    for (const Slot* slot : std::span(occupied).first(count)) use(*slot);
  }
}

size_t TokenMap::StoreLong(std::string_view token) {
  const size_t length = token.size();
  long_tokens_.append(reinterpret_cast<const char*>(&length), sizeof length).append(token);
  return long_tokens_.size() - length;
}

void TokenMap::Add(std::span<const TokenEntry> entries) {
  AddAll(EntryTokens{entries.data()}, 0, std::ssize(entries));
}

void TokenMap::Add(const TokenMap& other, const Partition& partition) {
  Reserve(std::ssize(partition));
  AddAll(PartitionTokens{&other, partition.data()}, 0, std::ssize(partition));
}

void TokenMap::Count(const Column& texts, int64_t first, int64_t count) {
  WithTokens(texts, first, count,
             [&](auto tokens, int64_t from, int64_t end) { AddAll(tokens, from, end); });
}

void TokenMap::Reserve(int64_t tokens) {
  if (2 * tokens <= slots_.size()) return;
  const size_t capacity = std::bit_ceil(static_cast<size_t>(2 * tokens));
  const Array<Slot> old = std::exchange(
      slots_, {std::reinterpret_pointer_cast<Slot>(AllocateZeros(capacity * sizeof(Slot))),
               static_cast<int64_t>(capacity)});
  const auto home_of = Homes();
  ForEachOccupied(old, [&](const Slot& slot) {
    *Probe(home_of(KeyOf(slot)), [](const Slot& /*other*/) { return false; }) = slot;
  });
}

void TokenMap::Clear() {
  std::ranges::fill(slots_, Slot{});
  size_ = 0;
  long_tokens_.clear();
}

int64_t TokenMap::Find(std::string_view token) const {
  TokenEntry entry{token, kAbsent};
  Search(
      EntryTokens{&entry}, 0, 1, [&](int64_t, const Slot* slot) { entry.value = slot->value; },
      [](auto...) {});
  return entry.value;
}

void TokenMap::Find(const Column& texts, int64_t first, std::span<int32_t> values) const {
  const auto found = [=](int64_t i, Slot* slot) { values[i] = static_cast<int32_t>(slot->value); };
  const auto absent = [=](int64_t i, Key /*key*/, Slot* /*slot*/) { values[i] = kAbsent; };
  WithTokens(texts, first, std::ssize(values), [&](auto tokens, int64_t from, int64_t end) {
    for (; from < end; from += kBatch) {
      Search(tokens, from, std::min(kBatch, end - from), found, absent);
    }
  });
}

void TokenMap::ForEach(const std::function<void(const TokenEntry&)>& use) const {
  ForEachOccupied(slots_, [&](const Slot& slot) { use({TokenOf(slot), slot.value}); });
}

std::vector<TokenMap::Partition> TokenMap::Split(int64_t partitions) const {
  std::vector<Partition> split(partitions);
  for (Partition& partition : split) partition.reserve(size_ * 9 / 8 / partitions);
  ForEachOccupied(slots_, [&](const Slot& slot) {
    split[UniformInt(KeyOf(slot).Hash() * kGoldenRatio, partitions)].push_back(slot);
  });
  return split;
}

int64_t TokenMap::PartitionOf(std::string_view token, int64_t partitions) {
  return UniformInt(Key::Of(token).Hash() * kGoldenRatio, partitions);
}

}  // namespace rowtree
