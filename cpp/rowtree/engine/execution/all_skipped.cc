#include "rowtree/engine/execution/all_skipped.h"

#include <set>

#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/execution/lookahead.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/execution/tree_adapter.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/engine/plan/sinking.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

constexpr std::string_view kEveryRowIsBad = "every row is bad";

// Whether the step may make no row of a whole one, as a filter does.
bool MayDropRows(const DatasetNode& node) {
  const Traits& traits = node.traits();
  return traits.role == Traits::Role::kVary ||
         (traits.role == Traits::Role::kReader && node.inputs().size() == 1 &&
          traits.seek != Traits::Seek::kDirect);
}

// A step is proven once it has kept a row. If only its holes are left, a filter dropped the rest.
class ProvenSteps {
 public:
  void Add(const SkippedRows& skipped_rows) {
    const std::scoped_lock lock(mutex_);
    for (const SkippedRow& skipped_row : skipped_rows.list) steps_.insert(skipped_row.limit);
  }

  // Returns the skipped rows of steps that are not yet proven, or nothing if all are. A rank's hole
  // lists no rows if they belonged to other ranks.
  std::optional<SkippedRows> Unproven(SkippedRows skipped_rows) const {
    const std::scoped_lock lock(mutex_);
    std::erase_if(skipped_rows.list, [&](const SkippedRow& skipped_row) {
      return steps_.contains(skipped_row.limit);
    });
    if (skipped_rows.list.empty() && !steps_.empty()) return std::nullopt;
    return skipped_rows;
  }

 private:
  mutable std::mutex mutex_;
  std::set<OnError> steps_;
};

struct AllSkippedOptions {
  std::string prefix;   // For the message, such as "concat: dataset 1: ".
  bool checks = true;   // Otherwise the rows were checked elsewhere.
  bool proves = false;  // Its holes say nothing about the rows that later steps get.
  std::shared_ptr<ProvenSteps> proven;
};

// The holes with which a dataset starts.
class LeadingHoles {
 public:
  LeadingHoles(AllSkippedOptions options, bool endless)
      : options_(std::move(options)), endless_(endless) {}

  bool ended() const { return ended_; }

  Status Add(const Rows& rows) {
    for (const Chunk& chunk : rows.chunks()) {
      ended_ |= !chunk.hole;
      if (ended_) break;
      const std::optional<SkippedRows> skipped_rows =
          options_.proven->Unproven(*chunk.skipped_rows);
      if (!skipped_rows) continue;
      any_ = true;
      if (first_.empty() && !skipped_rows->list.empty()) first_ = skipped_rows->list[0].what;
      if (!log_.Add(skipped_rows->list).ok()) {
        return Refusal(Cat(", as far as ",
                           Argument{"max_skipped", Cat(skipped_rows->list[0].limit->most)},
                           " lets it read"));
      }
      if (endless_ && !watch_.Add(*skipped_rows).ok())
        return Refusal(" and skipping would never end");
    }
    return {};
  }

  // For when the dataset has no more rows.
  Status Finish() const { return any_ && !ended_ ? Refusal("") : Status(); }

 private:
  Status Refusal(std::string_view extent) const {
    return Status::DataError(options_.prefix, kEveryRowIsBad, extent, ", so repair the cause. ",
                             "The first is ", first_.empty() ? "reported by another rank" : first_);
  }

  AllSkippedOptions options_;
  bool endless_;
  bool ended_ = false;  // A good row has come.
  bool any_ = false;
  std::string first_;
  SkipLog log_;
  HoleWatch watch_;
};

// Holds back the leading holes until a good row follows, since its reader may stop before the end.
class AllSkippedReader : public RowReader {
 public:
  AllSkippedReader(ReaderPtr input, const AllSkippedOptions& options, bool endless)
      : input_(std::move(input)), options_(options), holes_(options, endless) {}

  Status Next(int64_t max_rows, Rows* out) override {
    while (held_.empty() || (checking() && held_.size() < kMostHeld)) {
      RT_TRY(CheckInterrupt());
      Status status = input_.Fill(max_rows);
      const Rows& rows = input_.rows();
      if (rows.empty()) {
        if (status.ok() && checking()) RT_TRY(holes_.Finish());
        if (held_.empty()) return status;
        break;
      }
      if (checking()) RT_TRY(holes_.Add(rows));
      held_.Append(std::exchange(input_.rows(), {}));
    }
    Rows next = held_.TakeFront(max_rows);
    for (const Chunk& chunk : next.chunks()) {
      if (options_.proves && chunk.skipped_rows) options_.proven->Add(*chunk.skipped_rows);
    }
    out->Append(std::move(next));
    return {};
  }

 private:
  static constexpr int64_t kMostHeld = 1 << 16;

  bool checking() const { return options_.checks && !holes_.ended(); }

  Lookahead input_;
  AllSkippedOptions options_;
  LeadingHoles holes_;
  Rows held_;
};

// At the first hole that it fetches, it looks for a good row from the start of the dataset.
class AllSkippedFetcher {
 public:
  AllSkippedFetcher(Fetcher fetch, int64_t size, AllSkippedOptions options)
      : fetch_(std::move(fetch)), size_(size), options_(std::move(options)) {}

  Status operator()(std::span<const RowId> positions, Rows* out) const {
    Rows rows;
    Status status = fetch_(positions, &rows);
    for (Chunk& chunk : rows.chunks()) {
      if (chunk.hole && !*checked_) {
        RT_TRY(Check(positions[0].epoch_key));
        *checked_ = true;
      }
      out->Append(std::move(chunk));
    }
    return status;
  }

 private:
  Status Check(uint64_t epoch_key) const {
    LeadingHoles holes(options_, size_ == kEndless);
    for (RowId id{0, epoch_key}; id.row < size_ && !holes.ended(); ++id.row) {
      RT_TRY(CheckInterrupt());
      Rows row;
      const Status status = fetch_({&id, 1}, &row);
      if (!status.ok())
        return status.interrupted() ? status : Status();  // The reader will meet it.
      RT_TRY(holes.Add(row));
    }
    return holes.Finish();
  }

  Fetcher fetch_;
  int64_t size_;
  AllSkippedOptions options_;
  std::shared_ptr<std::atomic<bool>> checked_ = std::make_shared<std::atomic<bool>>(false);
};

// Hands on its input's rows.
class PassThrough : public ReaderOperation, public Fetchable, public IgnoresOrder, public Lanewise {
 public:
  std::string Identify() const override { return ""; }
  Traits traits() const override { return {.seek = Traits::Seek::kDirect}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->references = false;
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    return CountRows(node->input(), counting);
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    return OpenReader(node->input(), context, epoch_key, first);
  }

  Result<Fetcher> OpenFetcher(const NodePtr& node) const override {
    return node->input()->OpenFetcher();
  }
};

class AllSkippedExemption : public PassThrough, public Prunable {
 public:
  std::string Describe() const override { return "allow_all_skipped()"; }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    return Pruning{.needs = wanted.list(), .needless = true};
  }
};

class AllSkippedGuard : public PassThrough, public ForwardsColumns {
 public:
  explicit AllSkippedGuard(AllSkippedOptions options) : options_(std::move(options)) {}

  std::string Describe() const override { return "refuse_all_skipped()"; }

  // A lane's share of one pass may well be nothing but a damaged file.
  Result<OperationPtr> InLanes(const NodePtr& node, int64_t /*lanes*/) const override {
    AllSkippedOptions options = options_;
    options.checks &= node->properties().endless;
    return std::make_shared<AllSkippedGuard>(std::move(options));
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    RT_ASSIGN(ReaderPtr input, OpenReader(node->input(), context, epoch_key, first));
    AllSkippedOptions options = options_;
    options.checks &= first == 0;  // A run that got further has passed the check.
    return std::make_unique<AllSkippedReader>(std::move(input), options,
                                              node->properties().endless);
  }

  Result<Fetcher> OpenFetcher(const NodePtr& node) const override {
    RT_ASSIGN(Fetcher fetch, node->input()->OpenFetcher());
    if (options_.checks) {
      RT_ASSIGN(const int64_t size, CountRows(node->input(), {Effort::kIndex}));
      return AllSkippedFetcher(std::move(fetch), size, options_);
    }
    return [fetch = std::move(fetch), proven = options_.proven](auto positions, Rows* out) {
      Status status = fetch(positions, out);
      for (const Chunk& chunk : out->chunks()) {
        if (chunk.skipped_rows) proven->Add(*chunk.skipped_rows);
      }
      return status;
    };
  }

 private:
  AllSkippedOptions options_;
};

bool AnyStep(const NodePtr& node, bool (*test)(const DatasetNode&)) {
  const auto has_one = [test](const NodePtr& child) { return AnyStep(child, test); };
  return test(*node) || std::ranges::any_of(node->children(), has_one);
}

bool IsExemption(const DatasetNode& node) {
  return dynamic_cast<const AllSkippedExemption*>(&node.operation()) != nullptr;
}

// Whether a filter may be at work where no guard can be put: in a cache, or on other machines.
bool HidesFilters(const NodePtr& node) {
  if (const NodePtr subplan = node->operation().subplan()) return AnyStep(subplan, MayDropRows);
  return node->inputs().empty() && !node->traits().skips;
}

Result<NodePtr> AddAllSkippedGuard(const NodePtr& node, AllSkippedOptions options) {
  if (!node->properties().may_skip) return node;
  return node->Rewrite(std::make_shared<AllSkippedGuard>(std::move(options)), {node});
}

std::string PrefixOfInput(const DatasetNode& node, size_t input) {
  if (node.inputs().size() == 1) return "";
  return Cat(node.operation().Describe(), ": dataset ", input, ": ");
}

Result<NodePtr> GuardInputs(const NodePtr& node, const std::shared_ptr<ProvenSteps>& proven) {
  std::vector<NodePtr> inputs;
  for (const NodePtr& written : node->inputs()) {
    RT_ASSIGN(NodePtr input, GuardInputs(written, proven));
    if (const bool drops = MayDropRows(*node); drops || node->inputs().size() > 1) {
      RT_ASSIGN(input, AddAllSkippedGuard(input, {.prefix = PrefixOfInput(*node, inputs.size()),
                                                  .proves = drops,
                                                  .proven = proven}));
    }
    inputs.push_back(std::move(input));
  }
  NodePtr guarded = node;
  if (inputs != node->inputs()) {
    RT_ASSIGN(guarded, node->WithInputs(std::move(inputs)));
  }
  if (!node->properties().may_skip || !HidesFilters(node)) return guarded;
  return AddAllSkippedGuard(guarded,
                            {.prefix = "", .checks = false, .proves = true, .proven = proven});
}

Status CheckFirstRow(const NodePtr& node, uint64_t epoch_key) {
  if (!node->properties().may_skip) return {};
  TreeAdapter tree(node, Purpose::kProbe);
  Rows rows;
  Status status = tree.Start(epoch_key);
  if (status.ok()) status = tree.Next(1, &rows);
  const bool refused = status.message().find(kEveryRowIsBad) != std::string::npos;
  return refused || status.interrupted() ? status : Status();
}

Status CheckInputs(const NodePtr& node, uint64_t epoch_key) {
  for (size_t i = 0; i < node->inputs().size(); ++i) {
    const NodePtr& input = node->inputs()[i];
    RT_TRY(CheckInputs(input, epoch_key));
    if (node->inputs().size() == 1) continue;
    RT_TRY(CheckFirstRow(input, epoch_key).At(node->operation().Describe(), ": dataset ", i));
  }
  return {};
}

}  // namespace

Result<NodePtr> RefuseAllSkipped(const NodePtr& root) {
  if (AnyStep(root, IsExemption)) return root;
  const auto proven = std::make_shared<ProvenSteps>();
  RT_ASSIGN(const NodePtr guarded, GuardInputs(root, proven));
  return AddAllSkippedGuard(guarded, {.prefix = "", .proven = proven});
}

Result<NodePtr> AllowAllSkipped(const NodePtr& input) {
  return input->Rewrite(std::make_shared<AllSkippedExemption>(), {input});
}

Status CheckNotAllSkipped(const NodePtr& root, uint64_t epoch_key) {
  RT_TRY(CheckInputs(root, epoch_key));
  return CheckFirstRow(root, epoch_key);
}

Status HoleWatch::Add(const SkippedRows& skipped_rows) {
  constexpr int kMostMeetings = 20;
  for (const SkippedRow& skipped_row : skipped_rows.list) {
    if (skipped_row.spans_rows || ++meetings_[skipped_row.Identity()] <= kMostMeetings) continue;
    return Status::DataError(kEveryRowIsBad, ", so skipping would never end. One is ",
                             skipped_row.what);
  }
  return {};
}

}  // namespace rowtree
