#include "rowtree/transforms/token_counts.h"

#include "rowtree/core/interrupt.h"

namespace rowtree {

size_t TokenCounts::ShardOf(std::string_view token) {
  return std::hash<std::string_view>()(token) % kShards;
}

void TokenCounts::Add(const TokenMap& part) {
  std::array<std::vector<TokenEntry>, kShards> dealt;
  for (auto& entries : dealt) entries.reserve(part.size() * 9 / 8 / kShards);
  part.ForEach([&](const TokenEntry& entry) { dealt[ShardOf(entry.token)].push_back(entry); });
  for (size_t i = 0; i < kShards; ++i) {
    const std::scoped_lock lock(shards_[i].mutex);
    shards_[i].counts.Reserve(std::ssize(dealt[i]));
    shards_[i].counts.Add(dealt[i]);
  }
}

int64_t TokenCounts::size() const {
  int64_t tokens = 0;
  for (const Shard& shard : shards_) tokens += shard.counts.size();
  return tokens;
}

int64_t TokenCounts::CountOf(std::string_view token) const {
  return std::max<int64_t>(shards_[ShardOf(token)].counts.Find(token), 0);
}

Status TokenCounts::ForEach(const std::function<void(const TokenEntry&)>& use) const {
  for (const Shard& shard : shards_) {
    RT_TRY(CheckInterrupt());
    shard.counts.ForEach(use);
  }
  return {};
}

}  // namespace rowtree
