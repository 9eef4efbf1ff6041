#include "rowtree/consumers/iterator_consumer.h"

#include "rowtree/data/lineage.h"
#include "rowtree/engine/execution/all_skipped.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

// Passes on progress from any thread, one at a time, until it is closed.
class Listener {
 public:
  explicit Listener(Progress progress) : progress_(std::move(progress)) {}

  Status Tell(int64_t rows) {
    const std::scoped_lock lock(mutex_);
    return progress_ ? progress_(rows) : Status();
  }

  void Close() {
    const std::scoped_lock lock(mutex_);
    progress_ = nullptr;
  }

 private:
  std::mutex mutex_;
  Progress progress_;
};

}  // namespace

Status IteratorConsumer::Init(NodePtr root) {
  RT_TRY(TreeConsumer::Init(root));
  MakeTree(std::move(root));
  return {};
}

Status IteratorConsumer::CheckUsable() const {
  if (tree() == nullptr) return root().status();
  if (generation_ != ForkGeneration()) {
    return Status::Misuse("this iterator was made before a fork: make a new one in this process");
  }
  if (finished()) return Status::Misuse("the last epoch has ended: ask for more epochs");
  return {};
}

std::optional<Origins> IteratorConsumer::last_origins() const {
  if (row_ > 0) return PinnedOrigins(chunk_).From(row_ - 1);
  return last_.size() > 0 ? std::optional(PinnedOrigins(last_)) : std::nullopt;
}

void IteratorConsumer::DropChunk() {
  if (row_ > 0) {
    last_.ids = chunk_.ids.Slice(row_ - 1, 1);
    last_.origins = chunk_.origins.From(row_ - 1);
  }
  chunk_ = {};
}

void IteratorConsumer::EndEpoch() {
  rows_ = {};
  DropChunk();
  row_ = passed_ = again_ = 0;
  started_ = false;
  cursor_.clear();
  sought_ = 0;
  trail_ = {};
  ++epoch_;
}

Status IteratorConsumer::SkipEpoch() {
  RT_TRY(CheckUsable());
  EndEpoch();
  return tree()->Fail({});  // Stops it, and forgets a failure that was read ahead.
}

Status IteratorConsumer::Seek(const Position& position, const Progress& replayed,
                              std::string cursor) {
  RT_TRY(CheckAtLeast("a position's rows", position.rows, 0));
  if (position.rows > kMostRows)
    return Status::Invalid("the state is damaged: no run gets to row ", position.rows);
  if (position.epoch < 0 || position.epoch >= AddCounts(end_epoch_, position.rows == 0 ? 1 : 0)) {
    return Status::Invalid("epoch ", position.epoch, " is not one that the iterator reads");
  }
  RT_TRY(root().status());
  RT_TRY(Trail::OfTree(cursor, 0).status());
  tree()->Stop();
  EndEpoch();
  epoch_ = position.epoch;
  passed_ = position.rows;
  if (passed_ == 0) return {};
  sought_ = passing_ ? 0 : passed_;
  cursor_ = std::move(cursor);
  // Nothing else would show that a stream has become shorter.
  again_ = tree()->root()->properties().access == Access::kStreamed ? 1 : 0;

  const auto listener = std::make_shared<Listener>(replayed);
  if (replayed) replayed_ = [listener](int64_t rows) { return listener->Tell(rows); };
  Status status = Await();
  listener->Close();
  replayed_ = nullptr;
  // A failure of the next row is for the next call to return.
  return status.interrupted() || again_ > 0 ? status : Status();
}

Status IteratorConsumer::Pass(int64_t steps, const Progress& replayed) {
  RT_TRY(CheckAtLeast("start", steps, 0));
  if (steps > kMostRows)
    return Status::Invalid("start must be at most ", kMostRows, ", not ", steps);
  RT_ASSIGN(const NodePtr plan, root());
  const Properties& rows = plan->properties();
  const auto pass = [&]() -> Status {
    // A hole takes a position, and yet it is no step.
    while (steps > 0 && !finished() && !rows.may_skip) {
      if (rows.endless || epoch_ + 1 == end_epoch_) return Seek({epoch_, steps}, replayed);
      const Result<int64_t> size = CountRows(plan, {Effort::kIndex, KeyOfEpoch(epoch_)});
      if (size.status().code() == Status::Code::kUnsupported) break;
      RT_TRY(size.status());
      if (steps < *size) return Seek({epoch_, steps}, replayed);
      if (*size == 0) break;
      const int64_t epochs = rows.by_epoch.count ? 1 : std::min(steps / *size, end_epoch_ - epoch_);
      epoch_ += epochs;
      steps -= epochs * *size;
    }
    return PassByReading(steps, replayed);
  };
  passing_ = true;
  Status status = Guarded(pass);
  passing_ = false;
  return status;
}

Status IteratorConsumer::PassByReading(int64_t steps, const Progress& replayed) {
  while (steps > 0 && !finished()) {
    RT_TRY(CheckInterrupt());
    RT_TRY(NextChunk());
    position().Release();
    row_ = std::min(steps, chunk_.size());
    steps -= row_;
    if (replayed) RT_TRY(replayed(row_));
  }
  return {};
}

// Afterwards `rows_` is empty only at the end of the epoch.
Status IteratorConsumer::Await() {
  if (!rows_.empty()) return {};
  return clock_.Time(tree()->profile(), [&]() -> Status {
    if (!started_) {
      RT_ASSIGN(trail_, Trail::OfTree(cursor_, KeyOfEpoch(epoch_)));
      position().Release();
      RT_TRY(tree()->Start(KeyOfEpoch(epoch_), passed_ - again_, replayed_, trail_));
      empty_epochs_ = passed_ > 0 ? 0 : empty_epochs_ + 1;
      started_ = true;
    }
    RT_TRY(tree()->Next(kEndless, &rows_));
    if (passing_ && rows_.empty()) again_ = 0;
    if (again_ == 0) return {};
    if (rows_.empty()) {
      return tree()->Fail(Status::Invalid("the state is at row ", passed_, " of epoch ", epoch_,
                                          ", which now has fewer: give the source its old rows"));
    }
    rows_.TakeFront(std::exchange(again_, 0));
    return rows_.empty() ? tree()->Next(kEndless, &rows_) : Status();
  });
}

Status IteratorConsumer::NextChunk() {
  DropChunk();
  passed_ += std::exchange(row_, 0);
  RT_TRY(CheckUsable());
  OnDelivered();
  RT_TRY(Await());
  for (HoleWatch holes; !rows_.empty();) {
    Chunk next = std::move(rows_.TakeFront(rows_.chunks()[0].size()).chunks()[0]);
    Status logged = next.skipped_rows && !passing_ ? OnSkipped(*next.skipped_rows) : Status();
    if (logged.ok() && next.hole && tree()->root()->properties().endless) {
      logged = holes.Add(*next.skipped_rows);
    }
    if (!logged.ok()) {
      rows_ = {};
      return tree()->Fail(logged);
    }
    if (!next.hole) {
      chunk_ = std::move(next);
      empty_epochs_ = 0;
      return {};
    }
    ++passed_;
    RT_TRY(CheckInterrupt());
    RT_TRY(Await());
  }
  EndEpoch();
  const bool barren = empty_epochs_ == tree()->root()->properties().EmptyEpochsToEnd();
  if (barren && end_epoch_ == kEndless) end_epoch_ = epoch_;
  return {};
}

bool IteratorConsumer::Ready() const {
  if (row_ < chunk_.size()) return true;
  // What is at hand may be just holes, or a row that was delivered before.
  if (tree() == nullptr || tree()->root()->properties().may_skip || again_ > 0) return false;
  return !rows_.empty() || tree()->Ready();
}

Status IteratorConsumer::GetNextAsOrderedPair(std::vector<std::pair<std::string, Tensor>>* row) {
  row->clear();
  RowView view{};
  RT_TRY(GetNext(&view));
  for (size_t index = 0; view.chunk != nullptr && index < view.chunk->names.size(); ++index) {
    row->emplace_back(view.chunk->names[index], Tensor(view.chunk->columns[index], view.row));
  }
  return {};
}

Status IteratorConsumer::GetNextAsVector(std::vector<Tensor>* row) {
  row->clear();
  std::vector<std::pair<std::string, Tensor>> pairs;
  RT_TRY(GetNextAsOrderedPair(&pairs));
  for (auto& pair : pairs) row->push_back(std::move(pair.second));
  return {};
}

Status IteratorConsumer::GetNextAsMap(std::unordered_map<std::string, Tensor>* row) {
  row->clear();
  std::vector<std::pair<std::string, Tensor>> pairs;
  RT_TRY(GetNextAsOrderedPair(&pairs));
  row->insert(std::move_iterator(pairs.begin()), std::move_iterator(pairs.end()));
  return {};
}

Status IteratorConsumer::Terminate() {
  rows_ = {};
  DropChunk();
  passed_ += std::exchange(row_, 0);
  return TreeConsumer::Terminate();
}

}  // namespace rowtree
