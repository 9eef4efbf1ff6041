#include "rowtree/operators/shuffle/buffer_order.h"

#include "rowtree/data/gather.h"
#include "rowtree/engine/plan/count.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

class BufferRefiller : public RowReader {
 public:
  BufferRefiller(ReaderPtr input, std::vector<int64_t> held, int64_t end, Progress replayed)
      : input_(std::move(input)),
        held_(std::move(held)),
        end_(end),
        replayed_(std::move(replayed)) {}

  Status Next(int64_t max_rows, Rows* out) override {
    if (!held_.empty()) RT_TRY(Refill(std::exchange(held_, {})));
    if (rows_.empty()) return input_ ? input_->Next(max_rows, out) : Status();
    out->Append(rows_.TakeFront(max_rows));
    return {};
  }

 private:
  Status Refill(const std::vector<int64_t>& held) {
    std::vector<size_t> slots(held.size());  // In the order that their rows come.
    std::iota(slots.begin(), slots.end(), 0);
    std::ranges::sort(slots, {}, [&](size_t slot) { return held[slot]; });

    Rows kept;
    auto next = slots.begin();
    for (int64_t position = held[*next]; position < end_;) {
      constexpr int64_t kMostAtOnce = 1024;  // Rows may be large.
      RT_TRY(CheckInterrupt());
      Rows rows;
      RT_TRY(input_->Next(std::min(end_ - position, kMostAtOnce), &rows));
      if (rows.empty()) {
        input_.reset();
        return {};
      }
      Gatherer gatherer;
      for (const Chunk& chunk : rows.chunks()) {
        for (; next != slots.end() && held[*next] < position + chunk.size(); ++next) {
          gatherer.Add(chunk, held[*next] - position);
        }
        position += chunk.size();
      }
      kept.Append(gatherer.Finish());
      if (replayed_) RT_TRY(replayed_(rows.size()));
    }
    rows_ = InSlots(kept, slots);
    return {};
  }

  // Moves each row to the position that `slots` gives for it.
  static Rows InSlots(const Rows& rows, const std::vector<size_t>& slots) {
    std::vector<std::pair<const Chunk*, int64_t>> by_slot(slots.size());
    for (auto slot = slots.begin(); const Chunk& chunk : rows.chunks()) {
      for (int64_t row = 0; row < chunk.size(); ++row) by_slot[*slot++] = {&chunk, row};
    }
    Gatherer gatherer;
    for (const auto& [chunk, row] : by_slot) gatherer.Add(*chunk, row);
    return gatherer.Finish();
  }

  ReaderPtr input_;  // Null if it has ended too soon.
  std::vector<int64_t> held_;
  int64_t end_;
  Progress replayed_;
  Rows rows_;
};

}  // namespace

int64_t OldestInBuffer::operator()(int64_t steps) {
  constexpr int64_t kStepsOfSlotToLookBack = 16;
  if (steps == 0) return 0;
  if (held_.empty() || steps < steps_ || (steps - steps_) / kStepsOfSlotToLookBack > slots_) {
    held_ = order_.HeldAfter(steps, slots_);
    oldest_ = std::ranges::min(held_);
    steps_ = steps;
  }
  for (; steps_ < steps; ++steps_) held_[order_.SlotAt(steps_, slots_)] = slots_ + steps_;
  const auto slot_of = [&](int64_t row) {
    return row < slots_ ? row : order_.SlotAt(row - slots_, slots_);
  };
  while (held_[slot_of(oldest_)] != oldest_) ++oldest_;
  return oldest_;
}

int64_t OldestInBuffer::Bound(int64_t slots, int64_t steps) {
  constexpr int64_t kMostStepsOfSlot = 48;  // A row outlasts these with a chance below e^-48.
  return std::max<int64_t>(steps - MultiplyCounts(slots, kMostStepsOfSlot), 0);
}

ReaderPtr RefillBuffer(ReaderPtr input, std::vector<int64_t> held, int64_t end, Progress replayed) {
  return std::make_unique<BufferRefiller>(std::move(input), std::move(held), end,
                                          std::move(replayed));
}

}  // namespace rowtree
