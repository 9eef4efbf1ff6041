#include "rowtree/engine/execution/block_readers.h"
#include "rowtree/engine/execution/explain.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/sinking.h"
#include "rowtree/operators/lanes/dealer.h"
#include "rowtree/operators/shuffle/block_mixer.h"
#include "rowtree/operators/shuffle/block_shuffle.h"

namespace rowtree {
namespace {

// A source that can only be read from its start, as one block.
class StreamAsBlock : public Blocks {
 public:
  StreamAsBlock(NodePtr source, Context context)
      : source_(std::move(source)), context_(std::move(context)) {
    context_.serial = true;
  }

  Result<std::span<const Block>> List() const override { return std::span(&kBlock, 1); }
  Result<int64_t> Count(size_t /*block*/) const override {
    return CountRows(source_, {Effort::kIndex});
  }

  Result<BlockReaderPtr> Open(size_t /*block*/, RowId first, Purpose /*purpose*/) const override {
    RT_ASSIGN(ReaderPtr rows, OpenReader(source_, context_, first.epoch_key));
    return std::make_unique<Reader>(std::move(rows));
  }

 private:
  // Its pieces hold a fixed number of rows, so that they are the same in every reading.
  class Reader : public BlockReader {
   public:
    explicit Reader(ReaderPtr rows) : rows_(std::move(rows)) {}

    Status Read(int64_t /*bytes*/, Piece* out) override {
      constexpr int64_t kRows = 64;
      while (out->count < kRows && !out->last) {
        RT_TRY(rows_->Next(kRows - out->count, &out->rows));
        out->last = std::exchange(out->count, out->rows.size()) == out->rows.size();
      }
      out->bytes = out->rows.ByteSize();
      return {};
    }

   private:
    ReaderPtr rows_;
  };

  static inline const Block kBlock{.file = nullptr, .decoded_size = int64_t{1} << 40};

  NodePtr source_;
  Context context_;
};

// Reads a lane's blocks one after another. The other lanes are the parallelism.
class ShareReader : public RowReader {
 public:
  ShareReader(BlocksPtr blocks, std::span<const Block> list, const Context& context,
              const Checkpoint& from)
      : blocks_(std::move(blocks)),
        list_(list),
        purpose_(context.purpose),
        trail_(context.trail),
        block_(from.state[0]),
        in_block_(from.state[1]),
        rows_(from.row) {}

  Status Next(int64_t max_rows, Rows* out) override {
    while (held_.empty() && failure_.ok() && block_ < list_.size()) failure_ = ReadPiece();
    if (held_.empty()) return failure_;
    out->Append(held_.TakeFront(max_rows));
    return {};
  }

 private:
  Status ReadPiece() {
    constexpr int64_t kMostPieceBytes = 256 << 10;
    RT_TRY(CheckInterrupt());
    // Only a file's pieces pass the same bytes in every run.
    if (list_[block_].file) trail_.Note({rows_, {}, {static_cast<int64_t>(block_), in_block_}});
    if (!reader_) {
      RT_ASSIGN(reader_, blocks_->Open(block_, {}, purpose_));
      RT_TRY(PassBytes(reader_.get(), in_block_));
    }
    Piece piece;
    Status status = reader_->Read(bytes_, &piece);
    bytes_ = std::min(2 * bytes_, kMostPieceBytes);
    held_ = std::move(piece.rows);
    rows_ += held_.size();
    in_block_ += piece.bytes;
    if (piece.last) {
      reader_.reset();
      ++block_;
      in_block_ = 0;
    }
    return status;
  }

  BlocksPtr blocks_;
  std::span<const Block> list_;
  Purpose purpose_;
  Trail trail_;
  size_t block_;
  int64_t in_block_;  // The bytes that were passed.
  BlockReaderPtr reader_;
  int64_t rows_;  // Up to the end of `held_`.
  int64_t bytes_ = 1;
  Rows held_;
  Status failure_;
};

struct Sharing {
  int64_t lanes;
  bool exact;
  std::optional<Seed> shuffle;
  std::string identity;

  void Infer(Properties* out) const {
    if (shuffle) out->NoteShuffled(*shuffle);
    out->by_epoch.order = out->by_epoch.values = true;
    out->by_epoch.count |= !exact;
  }
};

// What a lane runs. It reads the blocks of its subplan, and never that plan's own readers.
class BlockShare : public ReaderOperation, public Share, public DividesRows {
 public:
  BlockShare(NodePtr source, Sharing sharing, bool streamed)
      : source_(std::move(source)), sharing_(std::move(sharing)), streamed_(streamed) {}

  std::string Identify() const override { return sharing_.identity; }
  NodePtr subplan() const override { return source_; }
  Traits traits() const override { return {.checkpoints = true}; }

  std::vector<NodePtr> Repeated(const NodePtr& /*node*/) const override {
    return streamed_ ? std::vector{source_} : std::vector<NodePtr>();
  }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    sharing_.Infer(out);
    out->references = inputs[0].references;
    return {};
  }

  Result<int64_t> Count(const NodePtr& /*node*/, const Counting& counting) const override {
    if (!sharing_.exact) return Status::Unsupported("a lane's share changes from pass to pass");
    RT_ASSIGN(const int64_t rows, CountRows(source_, counting.UpTo(kEndless)));
    return EvenShare(rows, sharing_.lanes, lane_);
  }

  Result<std::vector<NodePtr>> ForLanes(const NodePtr& node, LaneGroup* group) const override {
    RT_ASSIGN(std::vector<BlockInput> inputs, FindBlockInputs(source_));
    if (streamed_) inputs = {{std::make_shared<StreamAsBlock>(source_, group->context)}};
    BlockShare own = *this;
    RT_ASSIGN(own.dealer_, Dealer::Make(inputs, sharing_.lanes, sharing_.exact, *group));
    group->remote |= own.dealer_->blocks().remote();
    if (sharing_.shuffle) {
      RT_ASSIGN(own.window_, DivideWindow(own.dealer_->blocks(), sharing_.lanes));
    }
    std::vector<NodePtr> shares;
    for (own.lane_ = group->first; own.lane_ < group->end; ++own.lane_) {
      RT_ASSIGN(shares.emplace_back(), node->Rewrite(std::make_shared<BlockShare>(own), {}));
    }
    return shares;
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    const Seed seed = sharing_.shuffle.value_or(Seed());
    const uint64_t key = DeriveKey(node->Key(seed), EpochKeyToDraw(seed, epoch_key));
    BlocksPtr share = dealer_->ShareOf(lane_, key, epoch_key);
    if (sharing_.shuffle) {
      RT_ASSIGN(auto blocks, InputBlocks::List({{std::move(share)}}, /*picking=*/true));
      return MixBlocks(std::move(blocks), window_, DeriveKey(~key, lane_), context, epoch_key,
                       first);
    }
    RT_ASSIGN(const std::span<const Block> list, share->List());
    RT_ASSIGN(const Checkpoint from, context.trail.Start(*node, first, {.state = {0, 0}}));
    return Replay(std::make_unique<ShareReader>(std::move(share), list, context, from),
                  first - from.row, context);
  }

 private:
  NodePtr source_;
  Sharing sharing_;
  bool streamed_;

  // ForLanes sets these.
  int64_t lane_ = 0;
  std::shared_ptr<Dealer> dealer_;
  MixWindow window_{};
};

// Stands where the share is written, so that the optimizer can prune the steps below it.
class WrittenBlockShare : public Operation, public ForwardsColumns, public MustSink {
 public:
  explicit WrittenBlockShare(Sharing sharing) : sharing_(std::move(sharing)) {}

  std::string Identify() const override { return sharing_.identity; }
  Traits traits() const override { return {.role = Traits::Role::kOrder}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    sharing_.Infer(out);
    return {};
  }

  Result<NodePtr> Sink(const NodePtr& node) const override {
    RT_ASSIGN(const ShufflePoint point, FindShufflePoint(node->input()));
    RT_ASSIGN(const std::vector<BlockInput> inputs, FindBlockInputs(point.below));
    const auto share = std::make_shared<BlockShare>(point.below, sharing_, inputs.empty());
    RT_ASSIGN(NodePtr plan, node->Rewrite(share, {}));
    return point.Above(std::move(plan));
  }

 private:
  Sharing sharing_;
};

}  // namespace

Result<bool> HasBlocksToShare(const NodePtr& node) {
  if (!node->children().empty() && node->As<PicksPositions>() == nullptr) return false;
  RT_ASSIGN(const ShufflePoint point, FindShufflePoint(node));
  RT_ASSIGN(const std::vector<BlockInput> inputs, FindBlockInputs(point.below));
  return !inputs.empty();
}

Result<NodePtr> ShareBlocks(const NodePtr& node, int64_t lanes, bool exact) {
  const std::optional<Seed> seed = SeedOfBlockShuffle(node->operation());
  Sharing sharing{lanes, exact, seed,
                  Cat("lane_share(blocks", seed ? ", shuffled" + SeedText(*seed) : "", ")")};
  return node->Rewrite(std::make_shared<WrittenBlockShare>(std::move(sharing)),
                       {seed ? node->input() : node});
}

}  // namespace rowtree
