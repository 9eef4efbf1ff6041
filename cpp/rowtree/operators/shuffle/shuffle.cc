#include "rowtree/operators/shuffle/shuffle.h"

#include <deque>

#include "rowtree/base/bytes.h"
#include "rowtree/data/gather.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/optimizer/row_numbers.h"
#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/engine/plan/order_operation.h"
#include "rowtree/engine/plan/stored_lengths.h"
#include "rowtree/operators/shuffle/buffer_order.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

// Maps positions through a buffer. Once looking back has cost as much as a table would, it makes
// one.
class BufferMapping {
 public:
  BufferMapping(uint64_t key, int64_t slots, int64_t size)
      : key_(key), slots_(slots), size_(size) {}

  int64_t InputOf(RowId id) {
    constexpr size_t kMostEpochs = 256;
    const BufferOrder order(key_, id.epoch_key);
    const std::scoped_lock lock(mutex_);
    if (epochs_.size() > kMostEpochs) epochs_.clear();
    Epoch& epoch = epochs_[id.epoch_key];
    if (epoch.inputs.empty() && ++epoch.lookups > size_ / slots_) {
      // An endless reader has no more use for the earlier epochs.
      std::erase_if(epochs_, [&](const auto& other) {
        return other.second.lookups >= size_ && other.first != id.epoch_key;
      });
      epoch.inputs = order.Inputs(slots_, size_);
    }
    if (epoch.inputs.empty()) return order.InputOf(id.row, slots_, size_);
    ++epoch.lookups;
    return epoch.inputs[id.row];
  }

 private:
  struct Epoch {
    int64_t lookups = 0;
    std::vector<int64_t> inputs;
  };

  uint64_t key_;
  int64_t slots_;
  int64_t size_;
  std::mutex mutex_;
  std::unordered_map<uint64_t, Epoch> epochs_;
};

// Whether all its rows are numbers, shaped as the first row of `model`, and their origins move
// with their ids.
bool IsPlain(const Chunk& chunk, const Chunk& model) {
  const auto alike = [](const Column& a, const Column& b) {
    return !a.ragged() && !a.nullable() && !IsVariable(a.dtype()) &&
           SameShape(a.shape(0), b.shape(0));
  };
  return !chunk.skipped_rows && SameLayout(chunk, model) &&
         chunk.origins.SharesIds(model.origins) &&
         std::ranges::equal(chunk.columns, model.columns, alike);
}

void SwapBytes(char* a, char* b, int64_t size) {
  using Block = std::array<char, 16>;
  for (; size >= std::ssize(Block());
       size -= sizeof(Block), a += sizeof(Block), b += sizeof(Block)) {
    const auto block = Load<Block>(a);
    Store(a, Load<Block>(b));
    Store(b, block);
  }
  std::swap_ranges(a, a + size, b);
}

class ShuffleBuffer : public RowReader {
 public:
  ShuffleBuffer(ReaderPtr input, int64_t capacity, BufferOrder order, Trail trail,
                int64_t first_step)
      : input_(std::move(input)),
        capacity_(capacity),
        order_(order),
        trail_(std::move(trail)),
        step_(first_step) {}

  Status Next(int64_t max_rows, Rows* out) override {
    const int64_t before = out->size();
    if (input_) trail_.Note({step_});
    while (input_ && out->size() == before) {
      RT_TRY(CheckInterrupt());
      Rows rows;
      const Status status = input_->Next(size() < capacity_ ? capacity_ - size() : max_rows, &rows);
      if (rows.empty()) input_.reset();
      out->Append(Exchange(std::move(rows)));
      RT_TRY(status);
      if (HoldsTooMuch()) Compact();
    }
    if (!input_) out->Append(Empty(max_rows));
    return {};
  }

 private:
  struct Slot {
    const Chunk* chunk;
    int64_t row;
    RowId id;
  };

  int64_t size() const { return std::ssize(slots_); }

  // Takes rows in, and returns those whose slots they take.
  Rows Exchange(Rows rows) {
    Rows leaving;
    for (Chunk& chunk : rows.chunks()) {
      plain_ = plain_ && IsPlain(chunk, chunks_.empty() ? chunk : chunks_.front());
      const int64_t filling = std::min(chunk.size(), capacity_ - size());
      if (filling > 0) {
        const Chunk& held = Hold(chunk.Slice(0, filling));
        for (int64_t row = 0; row < filling; ++row) slots_.push_back({&held, row, held.ids[row]});
        chunk = chunk.Slice(filling, chunk.size() - filling);
      }
      if (chunk.size() > 0)
        leaving.Append(plain_ ? Swap(std::move(chunk)) : Replace(std::move(chunk)));
    }
    return leaving;
  }

  const Chunk& Hold(Chunk chunk) {
    held_ += chunk.size();
    for (const Column& column : chunk.columns) held_bytes_ += column.ByteSize();
    return chunks_.emplace_back(std::move(chunk));
  }

  Slot& NextSlot() { return slots_[order_.SlotAt(step_++, capacity_)]; }

  // Rows of one size, such as references, trade places where they lie.
  Rows Swap(Chunk chunk) {
    chunk.ids = Array<RowId>::CopyOf(chunk.ids);
    // A few at a time, so that the slots' cache misses overlap.
    constexpr int64_t kAtOnce = 32;
    std::array<Slot*, kAtOnce> slots{};
    std::array<char*, kAtOnce> held{};
    for (int64_t first = 0; first < chunk.size(); first += kAtOnce) {
      const int64_t count = std::min(kAtOnce, chunk.size() - first);
      for (int64_t i = 0; i < count; ++i) __builtin_prefetch(slots[i] = &NextSlot());
      for (int64_t i = 0; i < count; ++i) std::swap(slots[i]->id, chunk.ids[first + i]);
      for (size_t index = 0; index < chunk.columns.size(); ++index) {
        const int64_t bytes = std::ssize(chunk.columns[index].bytes(0));
        for (int64_t i = 0; i < count; ++i) {
          held[i] = slots[i]->chunk->columns[index].data() + (slots[i]->row * bytes);
          __builtin_prefetch(held[i]);
        }
        char* const arriving = chunk.columns[index].data() + (first * bytes);
        for (int64_t i = 0; i < count; ++i) SwapBytes(arriving + (i * bytes), held[i], bytes);
      }
    }
    return Rows(std::move(chunk));
  }

  Rows Replace(Chunk chunk) {
    const Chunk& held = Hold(std::move(chunk));
    Gatherer leaving;
    for (int64_t row = 0; row < held.size(); ++row) {
      const Slot left = std::exchange(NextSlot(), {&held, row, held.ids[row]});
      leaving.Add(*left.chunk, left.row, left.id);
    }
    return leaving.Finish();
  }

  // A chunk stays for as long as any of its rows, so copy those out once most are gone. The later
  // that is, the fewer the copies, so a small buffer waits longer.
  bool HoldsTooMuch() const { return held_ / (held_bytes_ < (32 << 20) ? 8 : 2) > capacity_; }

  void Compact() {
    Gatherer live;
    for (const Slot& slot : slots_) live.Add(*slot.chunk, slot.row, slot.id);
    Rows rows = live.Finish();
    slots_.clear();
    chunks_.clear();
    held_ = held_bytes_ = 0;
    Exchange(std::move(rows));
  }

  Rows Empty(int64_t max_rows) {
    Gatherer leaving;
    for (; max_rows > 0 && emptied_ < size(); --max_rows) {
      const Slot& slot = slots_[order_.SlotToEmpty(emptied_++, size())];
      leaving.Add(*slot.chunk, slot.row, slot.id);
    }
    return leaving.Finish();
  }

  ReaderPtr input_;  // Null once it has ended.
  int64_t capacity_;
  BufferOrder order_;
  Trail trail_;  // A checkpoint only says that the input had not ended by that step.
  std::deque<Chunk> chunks_;
  int64_t held_ = 0;  // Rows in `chunks_`.
  int64_t held_bytes_ = 0;
  bool plain_ = true;  // Of every chunk so far.
  std::vector<Slot> slots_;
  int64_t step_;
  int64_t emptied_ = 0;
};

class ShuffleOperation : public OrderOperation, public KeepsLengths, public Lanewise {
 public:
  ShuffleOperation(std::optional<int64_t> buffer, Seed seed) : buffer_(buffer), seed_(seed) {}

  std::string Identify() const override {
    const std::string arguments = Cat(buffer_ ? Cat(", ", *buffer_) : "", SeedText(seed_));
    return Cat("shuffle(", arguments.empty() ? "" : arguments.substr(2), ")");
  }

  Traits traits() const override {
    return {.role = Traits::Role::kOrder,
            .buffers = buffer_.has_value(),
            .index = buffer_ ? Traits::Index::kUnused : Traits::Index::kNeeded,
            .seek = buffer_ ? Traits::Seek::kCustom : Traits::Seek::kNone,
            .checkpoints = buffer_.has_value()};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->NoteShuffled(seed_);
    if (buffer_) {
      out->LimitAccess(Access::kSlow);
    } else if (out->endless) {
      return Status::Invalid("the input is endless: shuffle before repeat, or give a buffer_size");
    } else if (out->access < Access::kSlow) {
      return Status::Invalid("a full shuffle needs an indexed input, and these rows can only be ",
                             "read in order: shuffle right after reading the files, without ",
                             "method='rows', or call cache() first, or give a buffer_size");
    }
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    return CountRows(node->input(), counting);
  }

  Result<OperationPtr> InLanes(const NodePtr& /*node*/, int64_t lanes) const override {
    if (!buffer_) return Status::Invalid("it needs all the rows: give it a buffer_size");
    return std::make_shared<ShuffleOperation>(DivideUp(*buffer_, lanes), seed_);
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    if (!buffer_) return OpenByNumber(node, context, epoch_key, first);
    const BufferOrder order(node->Key(seed_), EpochKeyToDraw(seed_, epoch_key));
    RT_ASSIGN(const Checkpoint from, context.trail.Start(*node, first, {}));
    const Context below = context.With(context.trail.Input(
        0, OldestInBuffer(order, *buffer_), std::bind_front(OldestInBuffer::Bound, *buffer_)));
    if (first > 0 && node->properties().access >= Access::kSlow) {
      const Result<int64_t> size = CountRows(node->input(), {EffortToSeek(*node, from, first)});
      if (size.ok())
        return OpenByFetching(node, order, *size, context.trail, below, {first, epoch_key});
      if (size.status().code() != Status::Code::kUnsupported) return size.status();
    }

    // Read the input again from the oldest row that the buffer held at the checkpoint.
    std::vector<int64_t> held = order.HeldAfter(from.row, from.row > 0 ? *buffer_ : 0);
    const int64_t oldest = held.empty() ? 0 : std::ranges::min(held);
    RT_ASSIGN(ReaderPtr input, OpenReader(node->input(), below, epoch_key, oldest));
    if (!held.empty()) {
      input =
          RefillBuffer(std::move(input), std::move(held), *buffer_ + from.row, context.replayed);
    }
    return Replay(
        std::make_unique<ShuffleBuffer>(std::move(input), *buffer_, order, context.trail, from.row),
        first - from.row, context);
  }

 private:
  // Works out which rows the buffer held at `start`, and fetches only those.
  Result<ReaderPtr> OpenByFetching(const NodePtr& node, BufferOrder order, int64_t size,
                                   const Trail& trail, const Context& below, RowId start) const {
    const auto [first, epoch_key] = start;
    RT_ASSIGN(Fetcher fetch, node->input()->OpenFetcher());
    const int64_t slots = std::min(*buffer_, size);
    const int64_t steps = std::min(first, size - slots);
    std::vector<int64_t> held = order.HeldAfter(steps, slots);
    if (steps == size - slots) {
      std::vector<int64_t> left;
      for (int64_t i = first - steps; i < slots; ++i)
        left.push_back(held[order.SlotToEmpty(i, slots)]);
      return FetchBefore(std::move(fetch), std::move(left), epoch_key, nullptr);
    }
    RT_ASSIGN(ReaderPtr rest, OpenReader(node->input(), below, epoch_key, slots + steps));
    return std::make_unique<ShuffleBuffer>(
        FetchBefore(std::move(fetch), std::move(held), epoch_key, std::move(rest)), slots, order,
        trail, steps);
  }

  Result<RowMapping> MapRows(const NodePtr& node, int64_t size) const override {
    const uint64_t key = node->Key(seed_);
    if (buffer_.value_or(size) >= size) {
      return [key, size, seed = seed_](RowId id) {
        return RowId{BufferOrder(key, EpochKeyToDraw(seed, id.epoch_key)).SlotToEmpty(id.row, size),
                     id.epoch_key};
      };
    }
    return [mapping = std::make_shared<BufferMapping>(key, *buffer_, size),
            seed = seed_](RowId id) {
      return RowId{mapping->InputOf({id.row, EpochKeyToDraw(seed, id.epoch_key)}), id.epoch_key};
    };
  }

  std::optional<int64_t> buffer_;
  Seed seed_;
};

}  // namespace

Result<NodePtr> Shuffle(NodePtr input, std::optional<int64_t> buffer_size, Seed seed) {
  RT_TRY(CheckAtLeast("shuffle: buffer_size", buffer_size.value_or(1), 1));
  return MakeNode<ShuffleOperation>({std::move(input)}, buffer_size, seed);
}

}  // namespace rowtree
