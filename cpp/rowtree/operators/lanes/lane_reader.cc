#include "rowtree/operators/lanes/lane_reader.h"

#include "rowtree/data/gather.h"
#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/execution/prefetcher.h"
#include "rowtree/engine/execution/read_ahead.h"
#include "rowtree/engine/optimizer/passes.h"
#include "rowtree/operators/lanes/cut.h"

namespace rowtree {
namespace {

// Reads one lane in pieces. They grow while they are quick and small, and with the rows so far, so
// that a run that stops early has wasted little.
class LaneProducer {
 public:
  using Opener = std::function<Result<ReaderPtr>()>;

  LaneProducer(Opener open, int64_t least_rows, int64_t most_bytes)
      : open_(std::move(open)), least_(least_rows), wanted_(least_rows), most_bytes_(most_bytes) {}

  Status Produce(Piece* out) {
    constexpr std::chrono::milliseconds kQuick{20};
    constexpr int64_t kEarned = 16;
    if (!reader_) {
      RT_ASSIGN(reader_, open_());
    }
    const auto start = std::chrono::steady_clock::now();
    RT_TRY(reader_->Next(wanted_, &out->rows));
    out->last = out->rows.empty();
    if (out->last) return {};

    made_ += out->rows.size();
    const bool quick = std::chrono::steady_clock::now() - start < kQuick;
    const int64_t fitting = most_bytes_ / DivideUp(out->rows.ByteSize(), out->rows.size());
    wanted_ = std::max(least_, std::min({wanted_ * (quick ? 2 : 1), fitting, made_ / kEarned}));
    return {};
  }

 private:
  Opener open_;
  ReaderPtr reader_;
  int64_t least_;
  int64_t wanted_;
  int64_t most_bytes_;
  int64_t made_ = 0;
};

Result<ReaderPtr> OpenLane(const NodePtr& plan, const Context& context, uint64_t epoch_key,
                           int64_t first) {
  RT_ASSIGN(const NodePtr optimized, Optimize(plan, Purpose::kDeliver));
  return OpenReader(optimized, context, epoch_key, first);
}

class LaneReader : public RowReader {
 public:
  LaneReader(NodePtr shared, LaneLayout layout, Batcher batcher, const Context& context,
             uint64_t epoch_key, int64_t first)
      : shared_(std::move(shared)),
        layout_(std::move(layout)),
        batcher_(std::move(batcher)),
        context_(context),
        next_{first, epoch_key},
        slots_(layout_.rank.PartOf(0)),
        begin_(std::min(MultiplyCounts(slots_, layout_.rank.rank), layout_.rank.batch_size)),
        end_(std::min(begin_ + slots_, layout_.rank.batch_size)) {}

  Status Start() {
    const int64_t part = layout_.rows_of_lane();
    if (begin_ == end_ || next_.row >= layout_.steps) return {};
    LaneGroup group{begin_ / part, DivideUp(end_, part), context_.With({})};
    RT_ASSIGN(const std::vector<NodePtr> plans, PlansOfLanes(shared_, layout_.lanes, &group));

    // With lanes enough for all its threads, a rank runs each lane on one thread at a time.
    // Otherwise each lane has the threads that a whole pipeline would.
    constexpr int kLeastForStores = 16;
    const int workers = shared_->properties().workers;
    const int count = static_cast<int>(plans.size());
    Context context = context_;
    context.serial |= count >= std::max(NumThreads(), workers);
    const int threads = std::max(NumThreads() + workers, group.remote ? kLeastForStores : 0);
    prefetcher_.emplace(std::min(count, threads), context_);

    constexpr int64_t kMostPieceBytes = 1 << 20;
    const int64_t most_bytes = std::min(MostBlockBytesAhead() / count / 2, kMostPieceBytes);
    const auto row_at = [part](int64_t step) { return MultiplyCounts(step, part); };
    for (int64_t lane = group.first; const NodePtr& plan : plans) {
      const auto producer = std::make_shared<LaneProducer>(
          std::bind_front(OpenLane, plan, context.ForInput(lane, row_at), next_.epoch_key,
                          row_at(next_.row)),
          part, most_bytes);
      lanes_.push_back(
          {lane++, prefetcher_->Add([producer](Piece* out) { return producer->Produce(out); })});
    }
    ReadAheadOfLanes();
    return {};
  }

  Status Next(int64_t /*max_rows*/, Rows* out) override {
    if (next_.row >= layout_.steps) return {};
    RT_TRY(CheckInterrupt());
    const int64_t part = layout_.rows_of_lane();
    Rows own;
    for (Lane& lane : lanes_) {
      RT_TRY(Fill(&lane));
      Rows rows = lane.rows.TakeFront(part);
      while (rows.size() < part) rows.Append(MakeHole(next_, {}));
      const int64_t first = lane.number * part;
      rows = rows.TakeFront(end_ - first);
      rows.TakeFront(std::max<int64_t>(begin_ - first, 0));
      own.Append(std::move(rows));
    }
    ReadAheadOfLanes();
    const RankBatcher batcher{layout_.rank.mask, batcher_};
    RT_TRY(batcher.MakeBatch(
        std::move(own), slots_, next_, [this](Rows* row) { return FindFiller(row); }, out));
    ++next_.row;
    return {};
  }

 private:
  struct Lane {
    int64_t number;
    Prefetcher::StreamPtr stream;  // Null once it has ended.
    Rows rows = {};
    Status failure = {};  // What follows the rows.
    int64_t piece_bytes = 0;
  };

  // Afterwards the lane holds its part of a step, unless it has ended.
  Status Fill(Lane* lane) {
    while (lane->rows.size() < layout_.rows_of_lane() && lane->stream) {
      Piece piece;
      lane->failure = prefetcher_->Take(lane->stream, &piece);
      if (piece.last || !lane->failure.ok()) lane->stream = nullptr;
      lane->piece_bytes = piece.rows.ByteSize();
      lane->rows.Append(std::move(piece.rows));
    }
    if (lane->rows.size() >= layout_.rows_of_lane()) return {};
    if (!lane->failure.ok() || layout_.steps < kEndless) return lane->failure;
    return Status::Invalid("distribute: lane ", lane->number, " has run out of rows, so the ranks ",
                           "would fall out of step: check that the sources have rows and that ",
                           "the filters keep some, or use fewer lanes");
  }

  // Lets each lane get about two pieces ahead.
  void ReadAheadOfLanes() {
    constexpr int64_t kLeastBytesOfLane = 8 << 10;
    int64_t bytes = 0;
    for (const Lane& lane : lanes_) bytes += (2 * lane.piece_bytes) + kLeastBytesOfLane;
    if (prefetcher_) prefetcher_->SetBudget(std::min(bytes, MostBlockBytesAhead()));
  }

  // A part without a row of its own is filled with the epoch's first good row, which is the same
  // wherever the rank began to read.
  Status FindFiller(Rows* out) {
    Context context = context_.With({});
    context.serial = true;
    std::string first_bad;
    for (int64_t lane = 0; lane < layout_.lanes && filler_.empty(); ++lane) {
      LaneGroup alone{lane, lane + 1, context};
      RT_ASSIGN(const std::vector<NodePtr> plans, PlansOfLanes(shared_, layout_.lanes, &alone));
      RT_ASSIGN(const ReaderPtr reader, OpenLane(plans[0], context, next_.epoch_key, 0));
      for (bool ended = false; !ended && filler_.empty();) {
        RT_TRY(CheckInterrupt());
        Rows row;
        RT_TRY(reader->Next(1, &row));
        ended = row.empty();
        SkippedRows of_other_ranks;
        filler_ = WithoutSkipped(std::move(row), &of_other_ranks);
        if (first_bad.empty() && !of_other_ranks.list.empty())
          first_bad = of_other_ranks.list[0].what;
      }
    }
    if (filler_.empty() && !first_bad.empty()) {
      return Status::DataError("every row is bad, so repair the cause. The first is ", first_bad);
    }
    Gatherer copy;  // A later step may change its rows in place.
    if (!filler_.empty()) copy.Add(filler_.chunks()[0], 0);
    *out = copy.Finish();
    return {};
  }

  NodePtr shared_;
  LaneLayout layout_;
  Batcher batcher_;
  Context context_;
  RowId next_;  // Its row is the step.
  int64_t slots_;
  int64_t begin_;  // The rank has the rows from here to `end_` of each global batch.
  int64_t end_;

  std::optional<Prefetcher> prefetcher_;
  std::vector<Lane> lanes_;
  Rows filler_;
};

}  // namespace

Result<ReaderPtr> ReadLanes(NodePtr shared, LaneLayout layout, Batcher batcher,
                            const Context& context, uint64_t epoch_key, int64_t first) {
  auto reader = std::make_unique<LaneReader>(std::move(shared), std::move(layout),
                                             std::move(batcher), context, epoch_key, first);
  RT_TRY(reader->Start());
  return reader;
}

}  // namespace rowtree
