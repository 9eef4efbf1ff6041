#include "rowtree/operators/concat.h"

#include <set>

#include "rowtree/data/gather.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/engine/plan/stored_lengths.h"
#include "rowtree/operators/alike_inputs.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

class ConcatReader : public RowReader {
 public:
  ConcatReader(NodePtr node, Context context, uint64_t epoch_key, InputOrder order, Checkpoint from)
      : node_(std::move(node)),
        context_(std::move(context)),
        epoch_key_(epoch_key),
        order_(std::move(order)),
        alike_(node_->inputs().size()),
        at_(std::move(from)) {}

  // Goes as far towards `row` as the inputs' counts allow, and returns how many rows are left.
  Result<int64_t> Seek(int64_t row) {
    const int64_t last = std::ssize(node_->inputs()) - 1;
    if (at_.first_input > last || at_.inputs[0] > at_.row) return DamagedCursor();
    const Counting counting{EffortToSeek(*node_, at_, row), epoch_key_};
    while (at_.row < row) {
      const Result<int64_t> size =
          at_.first_input == last ? kEndless : CountRows(input(), counting);
      if (size.status().code() == Status::Code::kUnsupported) break;
      RT_TRY(size.status());
      Pass(std::clamp<int64_t>(*size - at_.inputs[0], 0, row - at_.row));
      if (at_.inputs[0] >= *size) EndInput();
    }
    if (at_.inputs[0] > 0) RT_TRY(OpenInput());
    return row - at_.row;
  }

  Status Next(int64_t max_rows, Rows* out) override {
    for (; at_.first_input < std::ssize(node_->inputs()); EndInput()) {
      if (!reader_) RT_TRY(OpenInput());
      context_.trail.Note(at_);
      Rows rows;
      Status status = reader_->Next(max_rows, &rows);
      if (status.ok() && rows.empty()) continue;
      Pass(rows.size());
      const size_t number = order_(at_.first_input);
      RT_TRY(alike_.Admit(number, &rows).At("concat: dataset ", number));
      out->Append(std::move(rows));
      return status;
    }
    return {};
  }

 private:
  const NodePtr& input() const { return node_->inputs()[order_(at_.first_input)]; }

  Status OpenInput() {
    RT_TRY(CheckInterrupt());
    RT_ASSIGN(reader_,
              OpenReader(input(), context_.ForInput(at_.first_input), epoch_key_, at_.inputs[0]));
    return {};
  }

  void Pass(int64_t rows) {
    at_.row = AddCounts(at_.row, rows);
    at_.inputs[0] = AddCounts(at_.inputs[0], rows);
  }

  void EndInput() {
    reader_.reset();
    ++at_.first_input;
    at_.inputs[0] = 0;
  }

  NodePtr node_;
  Context context_;
  uint64_t epoch_key_;
  InputOrder order_;
  AlikeInputs alike_;
  Checkpoint at_;  // It numbers the inputs in the order that they are read.
  ReaderPtr reader_;
};

struct ConcatFetcher {
  // What one input is asked for, and how much of its answer is used.
  struct Share {
    std::vector<RowId> positions;
    Rows rows;
    Status status;
    size_t chunk = 0;
    int64_t row = 0;
  };

  Status operator()(std::span<const RowId> positions, Rows* out) const {
    std::map<size_t, Share> shares;
    std::vector<Share*> owners;
    for (const RowId& id : positions) {
      const size_t input = std::ranges::upper_bound(starts, id.row) - starts.begin() - 1;
      owners.emplace_back(&shares[input])
          ->positions.push_back({id.row - starts[input], id.epoch_key});
    }
    for (auto& [input, share] : shares) {
      share.status = inputs[input](share.positions, &share.rows);
      MarkInput(input, &share.rows);
    }
    if (shares.size() == 1) {
      out->Append(std::move(owners[0]->rows));
      return owners[0]->status;
    }
    Gatherer gatherer;
    Status status;
    for (Share* share : owners) {
      if (share->chunk == share->rows.chunks().size()) {
        status = share->status;
        break;
      }
      const Chunk& chunk = share->rows.chunks()[share->chunk];
      gatherer.Add(chunk, share->row);
      if (++share->row == chunk.size()) {
        ++share->chunk;
        share->row = 0;
      }
    }
    out->Append(gatherer.Finish());
    return status;
  }

  std::vector<Fetcher> inputs;
  std::vector<int64_t> starts;
};

// Returns whether the inputs surely share rows: one holds all the rows of some dataset, perhaps
// mapped or cached, and another is made of that dataset too.
bool SurelyOverlap(std::vector<NodePtr> pending) {
  std::set<NodePtr> whole;
  while (!pending.empty()) {
    const NodePtr node = std::move(pending.back());
    pending.pop_back();
    const std::vector<NodePtr> children = node->children();
    const bool maps_or_caches =
        children.size() == 1 && (node->traits().rowwise() || node->inputs().empty());
    if (maps_or_caches || (children.size() > 1 && node->traits().piecewise)) {
      pending.insert(pending.end(), children.begin(), children.end());
    } else if (!whole.insert(node).second) {
      return true;
    }
  }
  for (NodePtr node : whole) {
    while (node->children().size() == 1) {
      node = node->children()[0];
      if (whole.contains(node)) return true;
    }
  }
  return false;
}

class ConcatOperation : public ReaderOperation,
                        public Fetchable,
                        public ForwardsColumns,
                        public KeepsLengths,
                        public Lanewise {
 public:
  explicit ConcatOperation(bool duplicates) : duplicates_(duplicates) {}

  std::string Identify() const override { return "concat"; }
  Traits traits() const override {
    return {.seek = Traits::Seek::kDirect, .piecewise = true, .checkpoints = true};
  }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    out->endless = std::ranges::any_of(inputs, &Properties::endless);
    out->duplicates |= duplicates_;
    return InferAlike(inputs, out);
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    return CountAllInputs(node, counting);
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    return ReadInputsInOrder(node, context, epoch_key, first, std::identity());
  }

  Result<Fetcher> OpenFetcher(const NodePtr& node) const override {
    ConcatFetcher fetcher;
    int64_t start = 0;
    for (const NodePtr& input : node->inputs()) {
      RT_ASSIGN(fetcher.inputs.emplace_back(), input->OpenFetcher());
      RT_ASSIGN(const int64_t rows, CountRows(input, {Effort::kIndex}));
      fetcher.starts.push_back(std::exchange(start, AddCounts(start, rows)));
    }
    return fetcher;
  }

 private:
  bool duplicates_;
};

}  // namespace

Result<int64_t> CountAllInputs(const NodePtr& node, const Counting& counting) {
  int64_t total = 0;
  for (size_t i = 0; i < node->inputs().size() && total < counting.cap; ++i) {
    const int64_t left = counting.cap == kEndless ? kEndless : counting.cap - total;
    RT_ASSIGN(const int64_t rows, CountRows(node->inputs()[i], counting.UpTo(left)));
    total = AddCounts(total, rows);
  }
  return total;
}

Result<ReaderPtr> ReadInputsInOrder(const NodePtr& node, const Context& context, uint64_t epoch_key,
                                    int64_t first, InputOrder order) {
  RT_ASSIGN(Checkpoint from, context.trail.Start(*node, first, {.inputs = {0}}));
  auto reader =
      std::make_unique<ConcatReader>(node, context, epoch_key, std::move(order), std::move(from));
  RT_ASSIGN(const int64_t left, reader->Seek(first));
  return Replay(std::move(reader), left, context);
}

Result<NodePtr> Concat(std::vector<NodePtr> inputs) {
  if (inputs.empty()) return Status::Invalid("concat: give at least one dataset");
  RT_TRY(CheckLabelsAgree(inputs).At("concat"));
  const bool duplicates = SurelyOverlap(inputs);
  return MakeNode<ConcatOperation>(std::move(inputs), duplicates);
}

}  // namespace rowtree
