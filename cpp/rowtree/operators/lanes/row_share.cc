#include "rowtree/operators/lanes/share.h"
#include "rowtree/operators/picking.h"

namespace rowtree {
namespace {

class RowShare : public PickOperation, public Share {
 public:
  RowShare(int64_t lanes, int64_t lane) : lanes_(lanes), lane_(lane) {}

  std::string Identify() const override { return "lane_share(rows)"; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->by_epoch.order = out->by_epoch.values = true;
    out->stored_lengths.clear();
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    RT_ASSIGN(const int64_t rows, CountRows(node->input(), counting.UpTo(kEndless)));
    return rows == kEndless ? kEndless : EvenShare(rows, lanes_, lane_);
  }

  Result<std::vector<NodePtr>> ForLanes(const NodePtr& node, LaneGroup* group) const override {
    std::vector<NodePtr> shares;
    for (int64_t lane = group->first; lane < group->end; ++lane) {
      RT_ASSIGN(shares.emplace_back(),
                node->Rewrite(std::make_shared<RowShare>(lanes_, lane), node->inputs()));
    }
    return shares;
  }

 private:
  // Each run of rows is turned by a random amount. Saved states depend on this.
  Result<RowMapping> MapRows(const NodePtr& node, int64_t size) const override {
    return [lanes = lanes_, lane = lane_, size, key = node->Key({})](RowId id) {
      const int64_t first = std::min(MultiplyCounts(id.row, lanes), size - 1);
      const int64_t run = std::min(lanes, size - first);
      return RowId{first + ((lane + UniformInt(id.Key(key), run)) % run), id.epoch_key};
    };
  }

  int64_t lanes_;
  int64_t lane_;
};

}  // namespace

Result<NodePtr> ShareRows(const NodePtr& input, int64_t lanes) {
  return input->Rewrite(std::make_shared<RowShare>(lanes, 0), {input});
}

}  // namespace rowtree
