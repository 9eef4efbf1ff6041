#include "rowtree/data/gather.h"
#include "rowtree/data/row_names.h"
#include "rowtree/engine/execution/lookahead.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/operators/alike_inputs.h"
#include "rowtree/operators/packing/mixing.h"

namespace rowtree {
namespace {

// A checkpoint's state is the sums of lengths, and then the marks of dropped inputs.
Checkpoint CheckpointOf(const Turns::State& turns) {
  Checkpoint checkpoint{turns.position, turns.given, turns.lengths};
  checkpoint.state.insert(checkpoint.state.end(), turns.dropped.begin(), turns.dropped.end());
  return checkpoint;
}

Turns::State TurnsAt(const Checkpoint& checkpoint) {
  const int64_t inputs = std::ssize(checkpoint.inputs);
  Turns::State turns(inputs);
  turns.position = checkpoint.row;
  turns.given = checkpoint.inputs;
  std::copy_n(checkpoint.state.begin(), inputs, turns.lengths.begin());
  std::copy_n(checkpoint.state.begin() + inputs, inputs, turns.dropped.begin());
  return turns;
}

class MixReader : public RowReader {
 public:
  MixReader(MixingPtr mixing, NodePtr node, Context context, uint64_t epoch_key,
            const Checkpoint& from)
      : mixing_(std::move(mixing)),
        node_(std::move(node)),
        context_(std::move(context)),
        epoch_key_(epoch_key),
        turns_(mixing_->TurnsOf(*node_, epoch_key, TurnsAt(from))),
        inputs_(node_->inputs().size()),
        alike_(inputs_.size()) {}

  int64_t position() const { return turns_.state().position; }

  // Draws the turns up to the row `first`, and reads nothing. An input runs out at its size.
  Status DrawUpTo(int64_t first, const std::vector<int64_t>& sizes) {
    while (position() < first) {
      if (position() % 65536 == 0) RT_TRY(CheckInterrupt());
      const std::optional<size_t> turn = turns_.Next();
      if (!turn) break;
      if (turns_.state().given[*turn] < sizes[*turn]) {
        turns_.Give(*turn, 0);
      } else {
        turns_.Drop(*turn);
      }
    }
    drawn_ = true;
    return {};
  }

  // Opens the inputs that have given rows, so that the next cursor has their checkpoints.
  Status Start() {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const int64_t given = turns_.state().given[i];
      if (given > 0 && turns_.state().dropped[i] == 0)
        RT_TRY(OpenInput(i, given - (drawn_ ? 1 : 0)));
    }
    Tell();
    return {};
  }

  // Stops at the first input that has no row at hand, so that no wait holds rows back.
  Status Next(int64_t max_rows, Rows* out) override {
    if (std::exchange(drawn_, false)) RT_TRY(CheckDrawnRows());
    if (ended_) return {};
    context_.trail.Note(CheckpointOf(turns_.state()));
    std::optional<size_t> turn;
    while ((turn = turns_.Next())) {
      RT_TRY(Refill(*turn, max_rows));
      if (inputs_[*turn].has_row() || mixing_->options.until != Until::kAll) break;
      turns_.Drop(*turn);
    }
    ended_ = !turn || !inputs_[*turn].has_row();

    Gatherer gatherer;
    for (int64_t left = mixing_->options.watch ? 1 : max_rows;
         left > 0 && turn && inputs_[*turn].has_row(); --left, turn = turns_.Next()) {
      Input& input = inputs_[*turn];
      turns_.Give(*turn, input.by ? input.chunk.columns[*input.by].elements(input.row) : 0);
      gatherer.Add(input.chunk, input.row++);
    }
    out->Append(gatherer.Finish());
    Tell();
    return {};
  }

 private:
  struct Input {
    bool has_row() const { return row < chunk.size(); }

    std::optional<Lookahead> reader;  // Opened at its first turn, which may never come.
    Chunk chunk;
    int64_t row = 0;
    std::optional<size_t> by;  // The column of `chunk` whose lengths count.
  };

  void Tell() const {
    if (const auto& watch = mixing_->options.watch) {
      watch->Note(node_->lane().value_or(0), {position(), epoch_key_});
    }
  }

  Status OpenInput(size_t i, int64_t first) {
    RT_ASSIGN(ReaderPtr reader,
              OpenReader(node_->inputs()[i], context_.ForInput(static_cast<int64_t>(i)), epoch_key_,
                         first));
    inputs_[i].reader.emplace(std::move(reader));
    return {};
  }

  // Each input is at the last row that was drawn of it. If that is not there, the mix had ended.
  Status CheckDrawnRows() {
    for (Input& input : inputs_) {
      if (!input.reader) continue;
      RT_TRY(input.reader->Fill(1));
      ended_ |= input.reader->rows().TakeFront(1).empty();
    }
    return {};
  }

  Status Refill(size_t i, int64_t max_rows) {
    Input& input = inputs_[i];
    if (input.has_row()) return {};
    if (!input.reader) RT_TRY(OpenInput(i, 0));
    RT_TRY(input.reader->Fill(max_rows));
    Rows& rows = input.reader->rows();
    if (rows.empty()) return {};
    Rows front = rows.TakeFront(rows.chunks()[0].size());
    RT_TRY(alike_.Admit(i, &front).At("mix: dataset ", i));
    input.chunk = std::move(front.chunks()[0]);
    input.row = 0;
    return FindLengths(&input).At("mix: dataset ", i);
  }

  Status FindLengths(Input* input) const {
    const std::optional<std::string>& by = mixing_->options.by;
    input->by.reset();
    if (!by || input->chunk.hole) return {};
    RT_ASSIGN(const size_t index, input->chunk.names.Find(*by));
    const Column& column = input->chunk.columns[index];
    for (int64_t row = 0; column.rank() == 0 && row < column.size(); ++row) {
      if (!column.IsNull(row)) return NoLengthToMixBy(*by).At(NameRow(input->chunk, row));
    }
    input->by = index;
    return {};
  }

  MixingPtr mixing_;
  NodePtr node_;
  Context context_;
  uint64_t epoch_key_;
  Turns turns_;
  std::vector<Input> inputs_;
  AlikeInputs alike_;
  bool drawn_ = false;  // DrawUpTo has passed rows that may not exist.
  bool ended_ = false;
};

}  // namespace

Result<ReaderPtr> ReadMix(const MixingPtr& mixing, const NodePtr& node, const Context& context,
                          uint64_t epoch_key, int64_t first) {
  // The name leaves out the weights, so that its checkpoints outlast a change of them.
  const std::string name = Cat("mix ", node->depth(), " ", node->properties().rank_key);
  RT_ASSIGN(const Checkpoint from,
            context.trail.Start(name, first, CheckpointOf(Turns::State(node->inputs().size()))));
  auto reader = std::make_unique<MixReader>(mixing, node, context, epoch_key, from);

  if (first > 0 && !mixing->options.by && EffortToSeek(*node, from, first) == Effort::kIndex) {
    // The turns depend on where the inputs ran out, if the mix goes on after that.
    Result<std::vector<int64_t>> sizes = std::vector(node->inputs().size(), kEndless);
    if (mixing->options.until == Until::kAll) {
      sizes = mixing->SizesOfInputs(node, {Effort::kIndex, epoch_key});
    }
    if (sizes.status().code() != Status::Code::kUnsupported) RT_TRY(sizes.status());
    if (sizes.ok()) RT_TRY(reader->DrawUpTo(first, *sizes));
  }
  RT_TRY(reader->Start());
  const int64_t left = first - reader->position();
  return Replay(std::move(reader), left, context);
}

}  // namespace rowtree
