#include "rowtree/operators/shuffle/shuffle_buffer.h"

#include <atomic>
#include <deque>

#include "rowtree/base/bytes.h"
#include "rowtree/data/gather.h"
#include "rowtree/data/lineage.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/execution/read_ahead.h"
#include "rowtree/engine/execution/stage.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/threads/interrupt.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree {
namespace {

// Where a row lies among those that a buffer holds.
struct Place {
  const Chunk* chunk;
  int64_t row;
};

// A chunk of places has these as its origins, which keeps them alive. Chunks are only ever added.
struct HeldChunks : Lineage {
  std::deque<Chunk> list;
  std::atomic<bool> plain = true;  // Of every chunk so far.
};

Rows RowsAt(std::span<const Place> places) {
  constexpr size_t kRowsAhead = 8;
  Gatherer rows;
  for (size_t i = 0; i < places.size(); ++i) {
    const Place& later = places[std::min(i + kRowsAhead, places.size() - 1)];
    __builtin_prefetch(&later.chunk->ids[later.row]);
    rows.Add(*places[i].chunk, places[i].row);
  }
  return rows.Finish();
}

using Position = std::array<char, 32>;

// Most references hold only a position, and copying those takes little more than their cache
// misses.
Chunk PositionsAt(std::span<const Place> places) {
  constexpr size_t kRowsAhead = 16;
  const Chunk& model = *places[0].chunk;
  const Array<RowId> ids(std::ssize(places));
  const Array<Position> positions(std::ssize(places));
  const auto position_at = [](const Place& place) {
    return place.chunk->columns[0].data() + (place.row * sizeof(Position));
  };
  for (size_t i = 0; i < places.size(); ++i) {
    const Place& later = places[std::min(i + kRowsAhead, places.size() - 1)];
    __builtin_prefetch(&later.chunk->ids[later.row]);
    __builtin_prefetch(position_at(later));
    ids.data()[i] = places[i].chunk->ids[places[i].row];
    positions.data()[i] = Load<Position>(position_at(places[i]));
  }
  const ShapeView shape = model.columns[0].shape(0);
  const Column column(model.columns[0].dtype(), ids.size(), {shape.begin(), shape.end()},
                      positions.AsBytes());
  return Chunk{{model.names, {column}}, ids, nullptr, false, model.origins};
}

Status GatherPlaces(const Chunk& given, Rows* out) {
  const std::span places(reinterpret_cast<const Place*>(given.columns[0].data()),
                         static_cast<size_t>(given.size()));
  const bool plain = static_cast<const HeldChunks&>(*given.origins.lineage).plain;
  const std::vector<Column>& columns = places[0].chunk->columns;
  if (plain && columns.size() == 1 && columns[0].bytes(0).size() == sizeof(Position)) {
    out->Append(PositionsAt(places));
  } else {
    out->Append(RowsAt(places));
  }
  return {};
}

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
  // With `gives_places`, it leaves copying the rows to `GatherPlaces`.
  ShuffleBuffer(ReaderPtr input, int64_t capacity, BufferOrder order, Trail trail,
                int64_t first_step, bool gives_places)
      : input_(std::move(input)),
        capacity_(capacity),
        order_(order),
        trail_(std::move(trail)),
        gives_places_(gives_places),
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
  static constexpr int64_t kDrawsAtOnce = 32;

  int64_t size() const { return std::ssize(slots_); }

  // Takes rows in, and returns those whose slots they take.
  Rows Exchange(Rows rows) {
    Rows leaving;
    for (Chunk& chunk : rows.chunks()) {
      if (!IsPlain(chunk, held_->list.empty() ? chunk : held_->list.front())) held_->plain = false;
      const bool swaps = held_->plain && !gives_places_;
      if (swaps) chunk.ids = Array<RowId>::CopyOf(chunk.ids);
      const int64_t filling = std::min(chunk.size(), capacity_ - size());
      if (filling > 0) {
        const Chunk& held = Hold(chunk.Slice(0, filling));
        for (int64_t row = 0; row < filling; ++row) slots_.push_back({&held, row});
        chunk = chunk.Slice(filling, chunk.size() - filling);
      }
      if (chunk.size() == 0) continue;
      leaving.Append(swaps ? Swap(std::move(chunk)) : Replace(std::move(chunk)));
    }
    return leaving;
  }

  const Chunk& Hold(Chunk chunk) {
    held_rows_ += chunk.size();
    for (const Column& column : chunk.columns) held_bytes_ += column.ByteSize();
    return held_->list.emplace_back(std::move(chunk));
  }

  // Calls `use(first, slots)` with the slots of the next `count` steps. It draws a few at a time,
  // so that their cache misses overlap.
  void DrawSlots(int64_t count, auto use) {
    std::array<Place*, kDrawsAtOnce> drawn{};
    for (int64_t first = 0; first < count; first += kDrawsAtOnce) {
      const std::span slots = std::span(drawn).first(std::min(kDrawsAtOnce, count - first));
      for (int64_t step = step_ + first; Place*& slot : slots) {
        __builtin_prefetch(slot = &slots_[order_.SlotAt(step++, capacity_)]);
      }
      use(first, slots);
    }
    step_ += count;
  }

  // Rows of one size trade places where they lie, so the buffer holds no more than its slots.
  Rows Swap(Chunk chunk) {
    DrawSlots(chunk.size(), [&](int64_t first, std::span<Place*> slots) {
      for (RowId* id = &chunk.ids[first]; const Place* slot : slots) {
        std::swap(slot->chunk->ids[slot->row], *id++);
      }
      std::array<char*, kDrawsAtOnce> held{};
      for (size_t index = 0; index < chunk.columns.size(); ++index) {
        const int64_t bytes = std::ssize(chunk.columns[index].bytes(0));
        for (size_t i = 0; i < slots.size(); ++i) {
          held[i] = slots[i]->chunk->columns[index].data() + (slots[i]->row * bytes);
          __builtin_prefetch(held[i]);
        }
        char* const arriving = chunk.columns[index].data() + (first * bytes);
        for (size_t i = 0; i < slots.size(); ++i) SwapBytes(arriving + (i * bytes), held[i], bytes);
      }
    });
    return Rows(std::move(chunk));
  }

  Rows Replace(Chunk chunk) {
    const Chunk* const held = &Hold(std::move(chunk));
    const Array<Place> leaving(held->size());
    DrawSlots(held->size(), [held, to = leaving.data()](int64_t row, std::span<Place*> slots) {
      for (Place* slot : slots) {
        to[row] = std::exchange(*slot, {held, row});
        ++row;
      }
    });
    return Give(leaving);
  }

  Rows Empty(int64_t max_rows) {
    const Array<Place> leaving(std::min(max_rows, size() - emptied_));
    std::ranges::transform(order_.SlotsToEmpty(emptied_, leaving.size(), size()), leaving.data(),
                           [&](int64_t slot) { return slots_[slot]; });
    emptied_ += leaving.size();
    return Give(leaving);
  }

  Rows Give(const Array<Place>& places) const {
    if (!gives_places_) return RowsAt(places);
    const Column column(DType::kUInt8, places.size(), {sizeof(Place)}, places.AsBytes());
    return Rows({{names_, {column}}, Array<RowId>(places.size()), nullptr, false, {held_, 0}});
  }

  // A chunk stays for as long as any of its rows, so copy those out once most are gone. The later
  // that is, the fewer the copies, so a small buffer waits longer.
  bool HoldsTooMuch() const {
    const int64_t times = held_bytes_ < (8 << 20) && gives_places_ ? 32
                          : held_bytes_ < (32 << 20)               ? 8
                                                                   : 2;
    return held_rows_ / times > capacity_;
  }

  void Compact() {
    Rows live = RowsAt(slots_);
    slots_.clear();
    held_ = std::make_shared<HeldChunks>();
    held_rows_ = held_bytes_ = 0;
    Exchange(std::move(live));
  }

  ReaderPtr input_;  // Null once it has ended.
  int64_t capacity_;
  BufferOrder order_;
  Trail trail_;  // A checkpoint only says that the input had not ended by that step.
  bool gives_places_;
  Names names_ = *Names::Make({"place"});
  std::shared_ptr<HeldChunks> held_ = std::make_shared<HeldChunks>();
  int64_t held_rows_ = 0;
  int64_t held_bytes_ = 0;
  std::vector<Place> slots_;
  int64_t step_;
  int64_t emptied_ = 0;
};

}  // namespace

// References are so quick to decode that one thread could not copy enough of them for many cores.
ReaderPtr ShuffleThroughBuffer(ReaderPtr input, int64_t capacity, BufferOrder order,
                               int64_t first_step, int64_t dropped, bool references,
                               const Context& context) {
  const bool gives_places = references && NumThreads() >= kManyThreads;
  ReaderPtr buffer =
      Replay(std::make_unique<ShuffleBuffer>(std::move(input), capacity, order, context.trail,
                                             first_step, gives_places),
             dropped, context);
  if (!gives_places) return buffer;
  KernelChain gather;
  gather.Prepend({.role = Traits::Role::kMap}, ForEachChunk(GatherPlaces));
  return MakeStage(std::move(buffer), std::move(gather), context);
}

}  // namespace rowtree
