#include "rowtree/operators/shuffle/block_mixer.h"

#include <deque>
#include <numeric>

#include "rowtree/data/gather.h"
#include "rowtree/data/lineage.h"
#include "rowtree/engine/execution/block_readers.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/execution/prefetcher.h"
#include "rowtree/engine/execution/read_ahead.h"
#include "rowtree/engine/execution/stage.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

constexpr int64_t kMostQueues = 32;
constexpr int64_t kRoundBytes = 64 << 20;
constexpr int64_t kLeastRoundBytes = 256 << 10;
constexpr int64_t kStepsOfRound = 16;
constexpr int64_t kMostBytesMixedWhole = 256 << 20;
constexpr int64_t kBytesToTrackRow = 64;

using Sizes = std::vector<int64_t>;
using BlockQueue = std::vector<size_t>;

int64_t SumOf(std::span<const int64_t> sizes) { return std::reduce(sizes.begin(), sizes.end()); }

// A block is read in its own order. So the rows mix only if no block is more than half of them,
// and the largest seven leave a tenth to others.
bool MixWell(Sizes sizes) {
  constexpr size_t kFew = 7;
  if (sizes.size() <= kFew) return false;
  std::ranges::partial_sort(sizes, sizes.begin() + kFew, std::greater());
  const int64_t total = SumOf(sizes);
  return sizes[0] <= total / 2 && total - SumOf(std::span(sizes).first(kFew)) >= total / 10;
}

Status TooFewToMix(const InputBlocks& blocks) {
  const Sizes& sizes = blocks.sizes();
  const FilePtr& file = blocks.block(std::ranges::max_element(sizes) - sizes.begin()).file;
  return Status::Invalid(
      "shuffle: most of the rows lie in a few large blocks, such as compressed files or row ",
      "groups, each of which can only be read from its start, and they are too large to mix in ",
      "memory", file ? Message(". The largest is in ", FileName{file->path()}) : Message(),
      ": call cache(path) before shuffle, which keeps the rows on disk, or save them into 32 or ",
      "more shards and read those, or give shuffle a buffer_size");
}

template <typename T>
void ShuffleInPlace(std::span<T> items, uint64_t key) {
  for (int64_t i = std::ssize(items) - 1; i > 0; --i) {
    std::swap(items[i], items[UniformInt(DeriveKey(key, i), i + 1)]);
  }
}

// Returns all the blocks, with the files in a random order and each file's blocks together.
BlockQueue ByRandomFile(const InputBlocks& blocks, uint64_t key) {
  std::vector<BlockQueue> files;
  for (size_t i = 0; i < blocks.sizes().size(); ++i) {
    if (i == 0 || blocks.block(i).file != blocks.block(i - 1).file) files.emplace_back();
    files.back().push_back(i);
  }
  ShuffleInPlace(std::span(files), key);
  BlockQueue all;
  for (BlockQueue& file : files) {
    ShuffleInPlace(std::span(file), DeriveKey(~key, file[0]));
    all.insert(all.end(), file.begin(), file.end());
  }
  return all;
}

int64_t CountQueues(const InputBlocks& blocks) {
  constexpr int64_t kLeastQueues = 8;
  constexpr int64_t kMostBytesOpen = 512 << 20;
  if (!blocks.held_whole() || blocks.sizes().empty()) return kMostQueues;
  return std::clamp(kMostBytesOpen / std::ranges::max(blocks.sizes()), kLeastQueues, kMostQueues);
}

std::vector<BlockQueue> Deal(const InputBlocks& blocks, int64_t count, uint64_t key) {
  const Sizes& sizes = blocks.sizes();
  BlockQueue left = ByRandomFile(blocks, DeriveKey(key, 0));
  int64_t total = SumOf(sizes);

  // A block that would fill a queue gets one to itself.
  std::vector<BlockQueue> queues;
  for (; count > 1 && !left.empty(); --count) {
    const auto largest = std::ranges::max_element(left, {}, [&](size_t i) { return sizes[i]; });
    if (sizes[*largest] * count < total) break;
    total -= sizes[*largest];
    queues.push_back({*largest});
    left.erase(largest);
  }

  // The others are cut into runs of equal size, which therefore hold different files.
  const size_t first = queues.size();
  queues.resize(first + count);
  int64_t before = 0;
  for (const size_t block : left) {
    queues[first + ((before + (sizes[block] / 2)) * count / total)].push_back(block);
    before += sizes[block];
  }
  std::erase(queues, BlockQueue());
  for (BlockQueue& queue : queues) ShuffleInPlace(std::span(queue), DeriveKey(key, queue[0] + 1));
  return queues;
}

// How far a queue has been read. Checkpoints hold these numbers.
struct QueuePosition {
  int64_t block = 0;     // In the queue.
  int64_t in_block = 0;  // The bytes that were passed in that block.
  int64_t passed = 0;
  int64_t due = 0;  // The bytes that the steps so far should have passed.
};

// Reads a queue's blocks one after another. Each call takes the queue's share of one step.
class QueueReader {
 public:
  QueueReader(std::shared_ptr<const InputBlocks> blocks, BlockQueue queue, int64_t total,
              int64_t step_bytes, uint64_t epoch_key, Purpose purpose, int64_t steps,
              QueuePosition from)
      : blocks_(std::move(blocks)),
        queue_(std::move(queue)),
        total_(total),
        step_bytes_(step_bytes),
        epoch_key_(epoch_key),
        purpose_(purpose),
        steps_(steps),
        at_(from) {
    for (const size_t block : queue_) size_ += blocks_->sizes()[block];
  }

  int64_t size() const { return size_; }
  bool ended() const { return at_.block >= std::ssize(queue_); }

  Status ReadStep(Piece* out) {
    // A queue that outlasts its estimate gets at least an even share, or a small one might crawl.
    const int64_t least = at_.due < size_ ? 0 : at_.due + (step_bytes_ / kMostQueues);
    at_.due =
        std::max(least, static_cast<int64_t>(__int128_t{size_} * ++steps_ * step_bytes_ / total_));
    // Aiming a byte further finds the end in the step that reaches it.
    while (at_.passed <= at_.due && !ended()) {
      RT_TRY(CheckInterrupt());
      if (!reader_) RT_TRY(OpenBlock());
      Piece piece;
      RT_TRY(reader_->Read(at_.due + 1 - at_.passed, &piece));
      out->rows.Append(std::move(piece.rows));
      out->count += piece.count;
      out->bytes += piece.bytes;
      at_.passed += piece.bytes;
      at_.in_block += piece.bytes;
      if (!piece.last) continue;
      reader_.reset();
      ++at_.block;
      at_.in_block = 0;
    }
    out->last = ended();
    const std::scoped_lock lock(mutex_);
    positions_.push_back(at_);
    return {};
  }

  // Returns the position after the oldest step for which it was not yet asked. The steps may have
  // been read ahead, on another thread.
  QueuePosition TakePosition() {
    const std::scoped_lock lock(mutex_);
    const QueuePosition position = positions_.front();
    positions_.pop_front();
    return position;
  }

 private:
  // After a checkpoint, it passes over what was read of the block before.
  Status OpenBlock() {
    RT_ASSIGN(reader_, blocks_->Open(queue_[at_.block], epoch_key_, purpose_));
    return PassBytes(reader_.get(), at_.in_block);
  }

  std::shared_ptr<const InputBlocks> blocks_;
  BlockQueue queue_;
  int64_t total_;  // The size of all queues.
  int64_t step_bytes_;
  uint64_t epoch_key_;
  Purpose purpose_;
  int64_t size_ = 0;

  int64_t steps_;
  QueuePosition at_;
  BlockReaderPtr reader_;

  std::mutex mutex_;
  std::deque<QueuePosition> positions_;
};

// Holds some rows in a random order. The mixer hands out only their places: chunks without columns,
// whose origins are the round. The compute pool then copies the rows.
class Round : public Lineage {
 public:
  Round(Rows rows, uint64_t key) : rows_(std::move(rows)), slots_(rows_.size()) {
    Slot* slot = slots_.data();
    for (uint32_t chunk = 0; chunk < rows_.chunks().size(); ++chunk) {
      for (uint32_t row = 0; row < rows_.chunks()[chunk].size(); ++row) *slot++ = {chunk, row};
    }
    ShuffleInPlace(std::span<Slot>(slots_), key);
    if (!rows_.empty()) row_bytes_ = DivideUp(rows_.ByteSize(), rows_.size());
    if (ConcatenatedOrigins(rows_.chunks()).by_id()) return;
    origins_ = {std::make_shared<ShuffledLineage>(rows_.chunks(), slots_), 0};
    SetOrigins({}, &rows_);
  }

  int64_t size() const { return slots_.size(); }
  int64_t most_at_once() const { return (MostBytesAtOnce() / row_bytes_) + 1; }

  static Status Gather(const Chunk& places, Rows* out) {
    constexpr int64_t kRowsAhead = 8;
    const auto& round = static_cast<const Round&>(*places.origins.lineage);
    const std::span<const Chunk> chunks = round.rows_.chunks();
    const Array<Slot> slots = round.slots_.Slice(places.origins.first, places.size());
    Gatherer gatherer;
    for (int64_t i = 0; i < slots.size(); ++i) {
      const Slot later = slots[std::min(i + kRowsAhead, slots.size() - 1)];
      __builtin_prefetch(&chunks[later.chunk].ids[later.row]);
      gatherer.Add(chunks[slots[i].chunk], slots[i].row);
    }
    Rows rows = gatherer.Finish();
    if (round.origins_.lineage) SetOrigins(round.origins_.From(places.origins.first), &rows);
    out->Append(std::move(rows));
    return {};
  }

 private:
  struct Slot {
    uint32_t chunk;
    uint32_t row;
  };

  // Finds a row's origin when asked, which spares the shuffle a cache miss for each row.
  class ShuffledLineage : public Lineage {
   public:
    ShuffledLineage(std::span<const Chunk> chunks, Array<Slot> slots) : slots_(std::move(slots)) {
      for (const Chunk& chunk : chunks) chunks_.push_back(PinnedOrigins(chunk));
    }

    RowOrigin Resolve(const LineagePtr& /*self*/, int64_t row) const override {
      return OriginOf(chunks_[slots_[row].chunk], slots_[row].row);
    }

   private:
    std::vector<Origins> chunks_;
    Array<Slot> slots_;
  };

  Rows rows_;
  Array<Slot> slots_;
  Origins origins_;  // In the order of the slots, unless they go by id.
  int64_t row_bytes_ = 1;
};

class BlockMixer : public RowReader {
 public:
  BlockMixer(std::shared_ptr<const InputBlocks> blocks, MixWindow window, uint64_t key,
             const Context& context)
      : blocks_(std::move(blocks)),
        window_(window),
        key_(key),
        total_(SumOf(blocks_->sizes())),
        trail_(context.trail),
        prefetcher_(static_cast<int>(std::min<int64_t>(
                        blocks_->remote() ? kMostQueues : NumThreads(), window.queues)),
                    context) {
    prefetcher_.SetBudget(std::min(window.round_bytes, 2 * MostBlockBytesAhead()));
  }

  // A checkpoint's state is the rounds, the steps and each queue's position, or else empty.
  Status Start(Checkpoint from, uint64_t epoch_key, Purpose purpose) {
    std::vector<BlockQueue> dealt = Deal(*blocks_, window_.queues, key_);
    const size_t numbers = 2 + (4 * dealt.size());
    if (from.state.empty()) from.state.resize(numbers);
    if (from.state.size() != numbers || from.state[1] > kEndless / kRoundBytes) {
      return DamagedCursor();
    }
    made_ = from.row;
    auto next = from.state.begin();
    rounds_ = *next++;
    steps_ = *next++;
    for (BlockQueue& queue : dealt) {
      positions_.push_back({*next++, *next++, *next++, *next++});
      const auto reader = std::make_shared<QueueReader>(
          blocks_, std::move(queue), total_, window_.round_bytes / kStepsOfRound, epoch_key,
          purpose, steps_, positions_.back());
      if (reader->ended()) {
        ended_ += reader->size();
        continue;
      }
      queues_.push_back({positions_.size() - 1, reader,
                         prefetcher_.Add([reader](Piece* out) { return reader->ReadStep(out); })});
    }
    return {};
  }

  Status Next(int64_t max_rows, Rows* out) override {
    while (!round_ || taken_ == round_->size()) {
      round_.reset();
      if (queues_.empty()) return {};
      if (rounds_ > 0) trail_.Note(Here());
      RT_ASSIGN(Rows rows, ReadRound());
      made_ += rows.size();
      round_ = std::make_shared<Round>(std::move(rows), DeriveKey(~key_, rounds_++));
      taken_ = 0;
    }
    const int64_t count = std::min({max_rows, round_->size() - taken_, round_->most_at_once()});
    out->Append(Chunk{{}, ConsecutiveIds({taken_, 0}, count), nullptr, false, {round_, taken_}});
    taken_ += count;
    return {};
  }

 private:
  struct Queue {
    size_t number;
    std::shared_ptr<QueueReader> reader;
    Prefetcher::StreamPtr stream;
  };

  // It holds only between two rounds.
  Checkpoint Here() const {
    Checkpoint here{.row = made_, .state = {rounds_, steps_}};
    for (const auto& [block, in_block, passed, due] : positions_) {
      here.state.insert(here.state.end(), {block, in_block, passed, due});
    }
    return here;
  }

  // Sizes are estimates, so some queues outlast others. Once a quarter have ended, the round goes
  // on for longer, so that the rows of the last few are not left by themselves.
  int64_t RoundLimit() const {
    if (window_.whole) return kMostBytesMixedWhole + (kMostBytesMixedWhole / 2);
    return window_.round_bytes * (ended_ > total_ / 4 ? 3 : 1);
  }

  Result<Rows> ReadRound() {
    Rows rows;
    for (int64_t bytes = 0; !queues_.empty() && bytes < RoundLimit(); ++steps_) {
      RT_TRY(CheckInterrupt());
      for (Queue& queue : queues_) {
        Piece piece;
        RT_TRY(prefetcher_.Take(queue.stream, &piece));
        bytes += piece.bytes + (piece.count * kBytesToTrackRow);
        rows.Append(std::move(piece.rows));
        positions_[queue.number] = queue.reader->TakePosition();
        if (!piece.last) continue;
        ended_ += queue.reader->size();
        queue.stream = nullptr;
      }
      std::erase_if(queues_, [](const Queue& queue) { return !queue.stream; });
    }
    if (window_.whole && !queues_.empty()) return TooFewToMix(*blocks_);
    return rows;
  }

  std::shared_ptr<const InputBlocks> blocks_;
  MixWindow window_;
  uint64_t key_;
  int64_t total_;
  Trail trail_;
  Prefetcher prefetcher_;
  std::vector<Queue> queues_;             // Those that have rows left.
  int64_t ended_ = 0;                     // The size of the others.
  std::vector<QueuePosition> positions_;  // Of all queues.
  int64_t steps_ = 0;
  int64_t rounds_ = 0;
  int64_t made_ = 0;  // The rows of those rounds.
  std::shared_ptr<const Round> round_;
  int64_t taken_ = 0;  // Of its rows.
};

}  // namespace

Status CheckMixable(const InputBlocks& blocks) {
  const bool fits = SumOf(blocks.sizes()) <= kMostBytesMixedWhole;
  return fits || MixWell(blocks.sizes()) ? Status() : TooFewToMix(blocks);
}

Result<MixWindow> DivideWindow(const InputBlocks& blocks, int64_t lanes) {
  RT_TRY(CheckMixable(blocks));
  return MixWindow{DivideUp(CountQueues(blocks), lanes),
                   std::max(kRoundBytes / lanes, kLeastRoundBytes), !MixWell(blocks.sizes())};
}

Result<ReaderPtr> MixBlocks(std::shared_ptr<const InputBlocks> blocks, MixWindow window,
                            uint64_t key, const Context& context, uint64_t epoch_key,
                            int64_t first) {
  RT_ASSIGN(const Checkpoint from, context.trail.Start(Cat("mixer ", key), first, {}));
  auto mixer = std::make_unique<BlockMixer>(std::move(blocks), window, key, context);
  RT_TRY(mixer->Start(from, epoch_key, context.purpose));
  KernelChain gather;
  gather.Prepend({.role = Traits::Role::kMap}, ForEachChunk(Round::Gather));
  return MakeStage(Replay(std::move(mixer), first - from.row, context), std::move(gather), context);
}

}  // namespace rowtree
