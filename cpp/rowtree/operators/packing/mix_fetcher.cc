#include "rowtree/data/gather.h"
#include "rowtree/operators/alike_inputs.h"
#include "rowtree/operators/packing/mixing.h"
#include "rowtree/operators/packing/stored_rows.h"

namespace rowtree {
namespace {

using LengthsOfInputs = std::vector<std::shared_ptr<const StoredRows>>;

// Draws the turns of one epoch, from the stored lengths if the weights are shares of those.
class TurnDrawer {
 public:
  TurnDrawer(Turns turns, const LengthsOfInputs* lengths, uint64_t epoch_key)
      : turns_(std::move(turns)),
        lengths_(lengths),
        epoch_key_(epoch_key),
        ahead_(lengths->size()) {}

  const Turns::State& state() const { return turns_.state(); }
  uint64_t epoch_key() const { return epoch_key_; }

  // Returns the input that gives the next row.
  Result<size_t> Draw() {
    constexpr int64_t kLengthsAtOnce = 64;
    const size_t turn = turns_.Next().value_or(0);  // No input runs out.
    if (lengths_->empty()) {
      turns_.Give(turn, 0);
      return turn;
    }
    auto& [run, used] = ahead_[turn];
    if (used == run.ids.size()) {
      RT_ASSIGN(run, (*lengths_)[turn]->Find({state().given[turn], epoch_key_}, kLengthsAtOnce));
      used = 0;
      if (run.ids.size() == 0) return Status::Invalid("mix: dataset ", turn, " has no rows");
    }
    turns_.Give(turn, run.references[used++].length);
    return turn;
  }

  Status DrawUpTo(int64_t position) {
    while (state().position < position) RT_TRY(Draw().status());
    return {};
  }

 private:
  Turns turns_;
  const LengthsOfInputs* lengths_;
  uint64_t epoch_key_;
  std::vector<std::pair<StoredRows::Run, int64_t>> ahead_;
};

struct MixFetcher {
  Status operator()(std::span<const RowId> positions, Rows* out) const {
    std::vector<size_t> turns;
    std::vector<std::vector<RowId>> wanted(inputs.size());
    std::optional<TurnDrawer> drawer;
    for (const RowId id : positions) {
      if (!drawer || !IsNear(*drawer, id)) {
        RT_ASSIGN(drawer, DrawerBefore(id));
      }
      RT_TRY(drawer->DrawUpTo(id.row));
      RT_ASSIGN(const size_t turn, drawer->Draw());
      turns.push_back(turn);
      wanted[turn].push_back({drawer->state().given[turn] - 1, id.epoch_key});
      if (mixing->options.watch) mixing->options.watch->Note(0, {id.row + 1, id.epoch_key});
    }
    return Gather(turns, wanted, out);
  }

  // An entry of the index holds numbers for each input, so more inputs get fewer entries.
  int64_t rows_of_entry() const { return 128 * (std::ssize(inputs) + 2); }

  bool IsNear(const TurnDrawer& drawer, RowId id) const {
    const int64_t ahead = id.row - drawer.state().position;
    return drawer.epoch_key() == id.epoch_key && ahead >= 0 && ahead <= rows_of_entry();
  }

  Result<TurnDrawer> DrawerBefore(RowId id) const {
    const auto drawer_at = [&](const Turns::State& state) {
      return TurnDrawer(mixing->TurnsOf(*node, id.epoch_key, state), &lengths, id.epoch_key);
    };
    const auto extend = [&](const Turns::State& last,
                            int64_t entries) -> Result<std::vector<Turns::State>> {
      TurnDrawer drawer = drawer_at(last);
      std::vector<Turns::State> more;
      while (std::ssize(more) < std::min<int64_t>(entries, 64)) {
        RT_TRY(drawer.DrawUpTo(drawer.state().position + rows_of_entry()));
        more.push_back(drawer.state());
      }
      return more;
    };
    const auto before = [&](const Turns::State& state) { return state.position <= id.row; };
    RT_ASSIGN(const Turns::State state,
              mixing->index.Find(id.epoch_key, Turns::State(inputs.size()), before, extend));
    return drawer_at(state);
  }

  // Fetches each input's rows at once, and interleaves them up to the first that has failed.
  Status Gather(const std::vector<size_t>& turns, const std::vector<std::vector<RowId>>& wanted,
                Rows* out) const {
    struct Fetched {
      Rows rows;
      Status status;
      size_t chunk = 0;
      int64_t row = 0;
    };
    std::vector<Fetched> fetched(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!wanted[i].empty()) fetched[i].status = inputs[i](wanted[i], &fetched[i].rows);
      MarkInput(i, &fetched[i].rows);
    }
    Gatherer gatherer;
    Status status;
    for (const size_t turn : turns) {
      Fetched& own = fetched[turn];
      if (own.chunk == own.rows.chunks().size()) {
        status = own.status;
        break;
      }
      const Chunk& chunk = own.rows.chunks()[own.chunk];
      gatherer.Add(chunk, own.row);
      if (++own.row < chunk.size()) continue;
      ++own.chunk;
      own.row = 0;
    }
    out->Append(gatherer.Finish());
    return status;
  }

  MixingPtr mixing;
  NodePtr node;
  std::vector<Fetcher> inputs = {};
  LengthsOfInputs lengths = {};  // None unless the weights are shares of lengths.
};

}  // namespace

Result<Fetcher> FetchMix(MixingPtr mixing, const NodePtr& node, std::span<const NodePtr> inputs) {
  MixFetcher fetcher{std::move(mixing), node};
  for (size_t i = 0; i < inputs.size(); ++i) {
    RT_ASSIGN(const int64_t rows, CountRows(inputs[i], {Effort::kIndex}));
    if (rows < kEndless && fetcher.mixing->Draws(i)) {
      return Status::Invalid("mix: dataset ", i, " has no rows to repeat: leave it out");
    }
    RT_ASSIGN(fetcher.inputs.emplace_back(), inputs[i]->OpenFetcher());
    if (const std::optional<std::string>& by = fetcher.mixing->options.by) {
      RT_ASSIGN(const Names column, Names::Make({*by}));
      RT_ASSIGN(fetcher.lengths.emplace_back(), StoredRows::Open(node->inputs()[i], column));
    }
  }
  return Fetcher(std::move(fetcher));
}

}  // namespace rowtree
