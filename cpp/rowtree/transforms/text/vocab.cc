#include "rowtree/transforms/text/vocab.h"

#include <limits>
#include <unordered_set>

#include "rowtree/base/bytes.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

constexpr int64_t kMaxTokens = std::numeric_limits<int32_t>::max();
constexpr int64_t kStepsPerCheck = 1 << 16;

// An exception is the only way to leave std::sort early.
struct Interruption : std::exception {};

// Uses a histogram of counts to drop most of the entries that cannot be among the top `count`.
void DropRarest(int64_t count, std::vector<TokenEntry>* entries) {
  constexpr int64_t kMaxBucket = 1023;
  std::vector<int64_t> histogram(kMaxBucket + 1);
  for (const TokenEntry& entry : *entries) ++histogram[std::min(entry.value, kMaxBucket)];
  int64_t least = kMaxBucket;
  for (int64_t kept = histogram[least]; kept < count && least > 0;) kept += histogram[--least];
  std::erase_if(*entries, [&](const TokenEntry& entry) { return entry.value < least; });
}

// Sorts the best `count` entries and drops the rest.
Status KeepBest(int64_t count, std::vector<TokenEntry>* entries) {
  struct Ranked {
    __uint128_t rank;  // The inverted count, then the first 8 bytes. It decides most comparisons.
    TokenEntry entry;
  };
  DropRarest(count, entries);
  std::vector<Ranked> ranked;
  ranked.reserve(entries->size());
  for (const TokenEntry& entry : *entries) {
    if (ranked.size() % kStepsPerCheck == 0) RT_TRY(CheckInterrupt());
    uint64_t start = 0;
    CopyBytes(entry.token.substr(0, sizeof start), reinterpret_cast<char*>(&start));
    ranked.push_back(
        {__uint128_t{~static_cast<uint64_t>(entry.value)} << 64 | __builtin_bswap64(start), entry});
  }

  Status status;
  uint64_t steps = 0;
  const auto before = [&](const Ranked& a, const Ranked& b) {
    if (++steps % kStepsPerCheck == 0) [[unlikely]] {
      status = CheckInterrupt();
      if (!status.ok()) throw Interruption();
    }
    return a.rank != b.rank ? a.rank < b.rank : a.entry.token < b.entry.token;
  };
  const auto end = ranked.begin() + std::min<int64_t>(count, std::ssize(ranked));
  try {
    std::nth_element(ranked.begin(), end, ranked.end(), before);
    std::sort(ranked.begin(), end, before);
  } catch (const Interruption&) {
    return status;
  }
  entries->resize(end - ranked.begin());
  std::ranges::transform(ranked.begin(), end, entries->begin(), &Ranked::entry);
  return {};
}

}  // namespace

std::string QuoteToken(std::string_view token) {
  constexpr size_t kMaxBytes = 80;
  return Quote(token.substr(0, kMaxBytes)) + (token.size() > kMaxBytes ? "..." : "");
}

Status VocabOptions::Check() const {
  if (min_freq < 0) return Status::Invalid("min_freq must be at least 0, not ", min_freq);
  if (max_freq && *max_freq < min_freq) {
    return Status::Invalid(ArgumentName("max_freq"), " must be at least ", ArgumentName("min_freq"),
                           ", ", min_freq, ", not ", *max_freq);
  }
  if (top_k && *top_k < 1) return Status::Invalid("top_k must be at least 1, not ", *top_k);
  std::unordered_set<std::string_view> seen;
  for (const std::string& token : special_tokens) {
    if (!seen.insert(token).second) {
      return Status::Invalid("special_tokens has ", QuoteToken(token), " twice: list it once");
    }
  }
  return {};
}

Result<VocabPtr> Vocab::Make(std::vector<std::string> tokens, std::vector<int64_t> counts) {
  const int64_t size = std::ssize(tokens);
  if (size != std::ssize(counts)) {
    return Status::Invalid("there are ", size, " tokens and ", counts.size(), " counts");
  }
  if (size > kMaxTokens) {
    return Status::Invalid("ids are int32, so ", size, " tokens are too many: pass ",
                           Argument{"top_k"});
  }
  auto vocab = std::make_shared<Vocab>();
  vocab->ids_.Reserve(size);
  std::vector<TokenEntry> entries;
  for (int64_t id = 0; id < size; entries.clear()) {
    RT_TRY(CheckInterrupt());
    for (; id < size && std::ssize(entries) < kStepsPerCheck; ++id) {
      entries.push_back({tokens[id], id});
    }
    vocab->ids_.Add(entries);
  }
  if (vocab->ids_.size() < size) {
    std::unordered_set<std::string_view> seen;
    const auto twice = [&](const std::string& token) { return !seen.insert(token).second; };
    return Status::Invalid("the token ", QuoteToken(*std::ranges::find_if(tokens, twice)),
                           " is there twice: list it once");
  }
  vocab->tokens_ = std::move(tokens);
  vocab->counts_ = std::move(counts);
  return vocab;
}

Result<VocabPtr> Vocab::Choose(const TokenCounts& counts, const VocabOptions& options) {
  RT_TRY(options.Check());
  std::vector<TokenEntry> specials;
  std::unordered_set<std::string_view> is_special;
  std::unordered_set<int64_t> special_counts;  // Spares hashing the tokens that cannot be special.
  for (const std::string& token : options.special_tokens) {
    specials.push_back({token, counts.CountOf(token)});
    is_special.insert(token);
    special_counts.insert(specials.back().value);
  }

  std::vector<TokenEntry> chosen;
  chosen.reserve(counts.size() + specials.size());
  RT_TRY(counts.ForEach([&](const TokenEntry& entry) {
    const auto& [token, count] = entry;
    if (count < options.min_freq || count > options.max_freq.value_or(count)) return;
    if (!special_counts.contains(count) || !is_special.contains(token)) chosen.push_back(entry);
  }));
  RT_TRY(KeepBest(options.top_k.value_or(std::ssize(chosen)), &chosen));
  chosen.insert(options.special_first ? chosen.begin() : chosen.end(), specials.begin(),
                specials.end());

  std::vector<std::string> tokens;
  std::vector<int64_t> numbers;
  tokens.reserve(chosen.size());
  numbers.reserve(chosen.size());
  for (const auto& [token, count] : chosen) {
    if (tokens.size() % kStepsPerCheck == 0) RT_TRY(CheckInterrupt());
    tokens.emplace_back(token);
    numbers.push_back(count);
  }
  return Make(std::move(tokens), std::move(numbers));
}

}  // namespace rowtree
