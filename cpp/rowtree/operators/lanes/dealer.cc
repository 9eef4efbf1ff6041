#include "rowtree/operators/lanes/dealer.h"

namespace rowtree {

// One deal, as far as it concerns the rank's lanes.
struct Dealer::Pass {
  uint64_t epoch_key;
  std::vector<std::vector<BlockPart>> shares = {};
  std::map<size_t, std::shared_ptr<SplitBlock>> split = {};
};

class Dealer::LaneBlocks : public Blocks {
 public:
  LaneBlocks(std::shared_ptr<const Dealer> dealer, std::shared_ptr<const Pass> pass, int64_t lane)
      : dealer_(std::move(dealer)),
        pass_(std::move(pass)),
        parts_(pass_->shares[lane - dealer_->first_lane_]) {
    for (const auto [block, begin, end] : parts_) {
      Block& own = list_.emplace_back(dealer_->blocks_->block(block));
      const __int128_t whole = dealer_->blocks_->sizes()[block];
      own.decoded_size = static_cast<int64_t>(whole * (end - begin) / dealer_->weights_[block]);
      own.rows.reset();
    }
  }

  Result<std::span<const Block>> List() const override { return std::span(list_); }
  bool held_whole() const override { return dealer_->blocks_->held_whole(); }

  Result<BlockReaderPtr> Open(size_t i, RowId /*first*/, Purpose purpose) const override {
    const auto split = pass_->split.find(parts_[i].block);
    if (split != pass_->split.end()) return split->second->Open(parts_[i]);
    return dealer_->blocks_->Open(parts_[i].block, pass_->epoch_key, purpose);
  }

 private:
  std::shared_ptr<const Dealer> dealer_;
  std::shared_ptr<const Pass> pass_;
  std::span<const BlockPart> parts_;
  std::vector<Block> list_;
};

Result<std::shared_ptr<Dealer>> Dealer::Make(const std::vector<BlockInput>& inputs, int64_t lanes,
                                             bool exact, const LaneGroup& group) {
  std::shared_ptr<Dealer> dealer(new Dealer);
  RT_ASSIGN(dealer->blocks_, InputBlocks::List(inputs, /*picking=*/true));
  RT_ASSIGN(dealer->weights_, dealer->blocks_->CountRows(exact));
  if (dealer->weights_.empty()) dealer->weights_ = dealer->blocks_->sizes();
  dealer->lanes_ = lanes;
  dealer->exact_ = exact;
  dealer->first_lane_ = group.first;
  dealer->end_lane_ = group.end;
  dealer->purpose_ = group.context.purpose;
  dealer->held_ = group.held;
  return dealer;
}

BlocksPtr Dealer::ShareOf(int64_t lane, uint64_t key, uint64_t epoch_key) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(passes_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const Pass> pass = passes_[epoch_key].lock();
  if (!pass) passes_[epoch_key] = pass = Deal(key, epoch_key);
  return std::make_shared<LaneBlocks>(shared_from_this(), std::move(pass), lane);
}

std::shared_ptr<const Dealer::Pass> Dealer::Deal(uint64_t key, uint64_t epoch_key) const {
  const auto pass = std::make_shared<Pass>(Pass{epoch_key});
  const auto shares = DealBlocks(weights_, lanes_, key, exact_);
  pass->shares.assign(shares.begin() + first_lane_, shares.begin() + end_lane_);

  std::map<size_t, int64_t> readers;
  for (const std::vector<BlockPart>& share : pass->shares) {
    for (const auto [block, begin, end] : share) {
      if (end - begin < weights_[block]) ++readers[block];
    }
  }
  for (const auto& [block, count] : readers) {
    const auto open = [blocks = blocks_, block = block, epoch_key, purpose = purpose_] {
      return blocks->Open(block, epoch_key, purpose);
    };
    pass->split[block] =
        std::make_shared<SplitBlock>(open, weights_[block], DeriveKey(key, block), count, held_);
  }
  return pass;
}

}  // namespace rowtree
