// A Dealer hands one source's blocks to the lanes of a rank, pass after pass.
#pragma once

#include <map>

#include "rowtree/operators/lanes/share.h"
#include "rowtree/operators/shuffle/block_inputs.h"

namespace rowtree {

// It must be owned by a shared_ptr. Any number of threads may use it at once.
class Dealer : public std::enable_shared_from_this<Dealer> {
 public:
  // Lists and weighs the blocks. A block weighs its rows if they are counted, and else its bytes.
  static Result<std::shared_ptr<Dealer>> Make(const std::vector<BlockInput>& inputs, int64_t lanes,
                                              bool exact, const LaneGroup& group);

  const InputBlocks& blocks() const { return *blocks_; }

  // Returns a lane's parts in the deal that `key` draws, as blocks of their own. Their rows keep
  // the ids that they have in the source, whichever id `Open` is given.
  BlocksPtr ShareOf(int64_t lane, uint64_t key, uint64_t epoch_key);

 private:
  struct Pass;
  class LaneBlocks;

  Dealer() = default;
  std::shared_ptr<const Pass> Deal(uint64_t key, uint64_t epoch_key) const;

  std::shared_ptr<const InputBlocks> blocks_;
  std::vector<int64_t> weights_;
  int64_t lanes_ = 0;
  bool exact_ = false;
  int64_t first_lane_ = 0;
  int64_t end_lane_ = 0;
  Purpose purpose_ = Purpose::kDeliver;
  HeldBytes held_;

  std::mutex mutex_;
  std::map<uint64_t, std::weak_ptr<const Pass>> passes_;  // By epoch key.
};

}  // namespace rowtree
