#include "rowtree/engine/execution/block_readers.h"

#include <deque>

#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/execution/prefetcher.h"
#include "rowtree/engine/execution/read_ahead.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

constexpr int64_t kFirstPieceBytes = 64 << 10;
constexpr int64_t kMostPieceBytes = 4 << 20;

// Pieces grow until they really hold about `most` bytes, however few of the columns are read.
Prefetcher::Producer GrowingPieces(std::shared_ptr<BlockReader> reader, int64_t first,
                                   int64_t most) {
  return [reader = std::move(reader), bytes = first, most](Piece* out) mutable {
    constexpr int64_t kMostPruned = 64;
    Status status = reader->Read(bytes, out);
    const int64_t held = out->rows.ByteSize();
    if (2 * held <= most) bytes = std::min(2 * bytes, kMostPruned * most);
    if (held > 2 * most) bytes = DivideUp(bytes, 2);
    return status;
  };
}

int ThreadsFor(std::span<const Block> blocks) {
  constexpr int kLeastForStores = 8;
  constexpr int64_t kLeastBytesOfThread = 2 << 20;
  const bool remote = !blocks.empty() && blocks[0].file && blocks[0].file->remote();
  // Tiny blocks cost more to hand over than to read, so more threads would only wait for each
  // other.
  constexpr int64_t kLeastUseful = 3;
  constexpr int64_t kBlockBytesOfThread = 4 << 10;
  int64_t useful = kLeastUseful;
  for (const Block& block : blocks)
    useful = std::max(useful, block.decoded_size / kBlockBytesOfThread);
  const int64_t wanted =
      remote ? std::max(NumThreads(), kLeastForStores) : std::min<int64_t>(NumThreads(), useful);
  return static_cast<int>(
      std::clamp<int64_t>(MostBlockBytesAhead() / kLeastBytesOfThread, 1, wanted));
}

class InOrder : public RowReader {
 public:
  InOrder(BlocksPtr blocks, std::span<const Block> list, const Context& context, uint64_t epoch_key)
      : blocks_(std::move(blocks)),
        list_(list),
        count_(list.size()),
        firsts_(FirstRows(list)),
        purpose_(context.purpose),
        epoch_key_(epoch_key),
        prefetcher_(ThreadsFor(list), context) {}

  // Passes blocks that end by `row`, and returns how many rows are left before it.
  Result<int64_t> Seek(int64_t row, int64_t first_id, const Trail& trail) {
    if (!firsts_.empty()) {
      next_block_ = std::ranges::upper_bound(firsts_, row) - firsts_.begin() - 1;
      start_ = firsts_[next_block_];
      return row - start_;
    }
    trail_ = trail;
    RT_ASSIGN(const Checkpoint from,
              trail_.Start(Cat(count_, " blocks in order"), row, {.state = {0, first_id}}));
    next_block_ = from.state[0];
    start_ = from.state[1];
    if (next_block_ > count_) return DamagedCursor();
    position_ = from.row;
    return row - position_;
  }

  Status Next(int64_t max_rows, Rows* out) override {
    while (held_.empty() && failure_.ok() && (!open_.empty() || next_block_ < count_)) {
      RT_TRY(CheckInterrupt());
      failure_ = TakePiece();
    }
    if (held_.empty()) return failure_;
    out->Append(held_.TakeFront(max_rows));
    return {};
  }

 private:
  Status TakePiece() {
    for (bool ready = false; !ready;) {
      while (MayOpenNext() && (open_.empty() || prefetcher_.HasRoom())) OpenNext();
      if (!MayOpenNext()) break;
      RT_ASSIGN(ready, prefetcher_.WaitForPieceOrRoom(open_.front()));
    }
    Piece piece;
    Status status = prefetcher_.Take(open_.front(), &piece);
    passed_ += piece.count;
    held_ = std::move(piece.rows);
    position_ += held_.size();
    if (firsts_.empty() && start_ > 0) Renumber();
    if (piece.last) {
      open_.pop_front();
      ++finished_;
      start_ += std::exchange(passed_, 0);
      const auto block = static_cast<int64_t>(next_block_ - open_.size());
      if (status.ok()) trail_.Note({.row = position_, .state = {block, start_}});
    }
    // Reading ahead is earned by taking rows, so a reader that stops early has wasted little.
    constexpr int64_t kEarned = 4;
    taken_ += held_.ByteSize();
    prefetcher_.SetBudget(std::min(kEarned * taken_, MostBlockBytesAhead()));
    return status;
  }

  bool MayOpenNext() const {
    if (next_block_ == count_ || open_.empty()) return next_block_ < count_;
    // Behind a huge block, the little that fits ahead would only grow cold while it waits.
    constexpr int64_t kHugeShares = 4;
    if (list_[next_block_ - 1].decoded_size / kHugeShares > MostBlockBytesAhead()) return false;
    // Opening a block may start a download, so that too is earned.
    constexpr int64_t kBytesToEarnBlock = 1 << 20;
    return std::ssize(open_) <= finished_ + (taken_ / kBytesToEarnBlock);
  }

  // A block that cannot be opened fails when its turn comes.
  void OpenNext() {
    const size_t block = next_block_++;
    Result<BlockReaderPtr> reader =
        blocks_->Open(block, {firsts_.empty() ? 0 : firsts_[block], epoch_key_}, purpose_);
    if (!reader.ok()) {
      return open_.push_back(
          prefetcher_.Add([failure = reader.status()](Piece*) { return failure; }));
    }
    const int64_t most = std::clamp<int64_t>(MostBytesAtOnce(), 1, kMostPieceBytes);
    const int64_t first = std::min(std::max(taken_, kFirstPieceBytes), most);
    // The reader may refer to its source, and a thread may still use it after this one is gone.
    const std::shared_ptr<BlockReader> owning(
        reader->release(), [owner = blocks_](const BlockReader* done) { delete done; });
    open_.push_back(prefetcher_.Add(GrowingPieces(owning, first, most)));
  }

  void Renumber() {
    for (Chunk& chunk : held_.chunks()) {
      for (RowId& id : chunk.ids) id.row += start_;
    }
  }

  BlocksPtr blocks_;
  std::span<const Block> list_;
  size_t count_;
  std::vector<int64_t> firsts_;
  Purpose purpose_;
  uint64_t epoch_key_;

  Prefetcher prefetcher_;
  std::deque<Prefetcher::StreamPtr> open_;  // The blocks before `next_block_` that have rows left.
  size_t next_block_ = 0;
  int64_t start_ = 0;     // The first row of the first open block.
  int64_t passed_ = 0;    // Its rows so far.
  int64_t taken_ = 0;     // The bytes of all pieces so far.
  int64_t finished_ = 0;  // Blocks.
  int64_t position_ = 0;  // After `held_`. One reference may stand for several rows.
  Trail trail_;
  Rows held_;
  Status failure_;
};

}  // namespace

Result<ReaderPtr> ReadInOrder(BlocksPtr blocks, const Context& context, uint64_t epoch_key,
                              int64_t first, int64_t first_id) {
  RT_ASSIGN(const std::span<const Block> list, blocks->List());
  auto reader = std::make_unique<InOrder>(std::move(blocks), list, context, epoch_key);
  RT_ASSIGN(const int64_t left, reader->Seek(first, first_id, context.trail));
  return Replay(std::move(reader), left, context);
}

Status PassBytes(BlockReader* reader, int64_t bytes) {
  constexpr int64_t kMostDropped = 1 << 20;
  if (bytes == 0) return {};
  RT_ASSIGN(const int64_t skipped, reader->Skip(bytes));
  for (int64_t left = bytes - skipped; left > 0;) {
    RT_TRY(CheckInterrupt());
    Piece dropped;
    RT_TRY(reader->Read(std::min(left, kMostDropped), &dropped));
    left -= dropped.bytes;
    if (left < 0 || dropped.last) return DamagedCursor();
  }
  return {};
}

}  // namespace rowtree
