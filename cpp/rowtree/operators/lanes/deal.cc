#include "rowtree/operators/lanes/deal.h"

#include <algorithm>
#include <numeric>
#include <queue>

#include "rowtree/base/random.h"

namespace rowtree {
namespace {

// Returns how much of the weight `left` each lane takes. A lane that is nearly full takes none
// unless it must, since it would have to read a whole block for a few rows.
std::vector<int64_t> DivideLeftover(int64_t left, const std::vector<int64_t>& rooms,
                                    int64_t slack) {
  std::vector<size_t> emptiest(rooms.size());
  std::iota(emptiest.begin(), emptiest.end(), 0);
  std::ranges::sort(emptiest, {}, [&](size_t lane) { return std::pair(-rooms[lane], lane); });

  std::vector<int64_t> takes(rooms.size());
  int64_t capacity = 0;
  for (const size_t lane : emptiest) {
    if (capacity >= left && rooms[lane] <= slack) break;
    capacity += takes[lane] = rooms[lane] + slack;
  }
  const auto scaled = [&](int64_t weight) {
    return static_cast<int64_t>(__int128_t{weight} * left / std::max<int64_t>(capacity, 1));
  };
  for (int64_t before = 0; int64_t& take : takes) {
    const int64_t begin = scaled(before);
    before += take;
    take = scaled(before) - begin;
  }
  return takes;
}

}  // namespace

std::vector<std::vector<BlockPart>> DealBlocks(std::span<const int64_t> weights, int64_t lanes,
                                               uint64_t key, bool exact) {
  constexpr int64_t kSlackDivisor = 8;
  const int64_t total = std::reduce(weights.begin(), weights.end());
  const int64_t slack = exact ? 0 : total / lanes / kSlackDivisor;

  std::vector<int64_t> rooms(lanes);
  std::priority_queue<std::pair<int64_t, int64_t>> by_room;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    by_room.emplace(rooms[lane] = EvenShare(total, lanes, lane), lane);
  }

  std::vector<std::vector<BlockPart>> shares(lanes);
  std::vector<size_t> to_split;
  int64_t left = 0;
  for (int64_t i = 0; i < std::ssize(weights); ++i) {
    const auto block = static_cast<size_t>(Permute(key, std::ssize(weights), i));
    const int64_t weight = weights[block];
    const auto [room, lane] = by_room.top();
    if (weight > room + slack) {
      to_split.push_back(block);
      left += weight;
    } else if (weight > 0) {
      shares[lane].push_back({block, 0, weight});
      by_room.pop();
      by_room.emplace(rooms[lane] = room - weight, lane);
    }
  }

  const std::vector<int64_t> takes = DivideLeftover(left, rooms, slack);
  auto block = to_split.begin();
  for (int64_t lane = 0, begin = 0; lane < lanes; ++lane) {
    for (int64_t wanted = takes[lane]; wanted > 0;) {
      const int64_t end = std::min(begin + wanted, weights[*block]);
      shares[lane].push_back({*block, begin, end});
      wanted -= end - begin;
      begin = end % weights[*block];
      if (begin == 0) ++block;
    }
    std::ranges::sort(shares[lane], {}, &BlockPart::block);
  }
  // With fewer rows than lanes, the same lanes would otherwise go without in every pass.
  if (!exact) std::ranges::rotate(shares, shares.begin() + UniformInt(~key, lanes));
  return shares;
}

}  // namespace rowtree
