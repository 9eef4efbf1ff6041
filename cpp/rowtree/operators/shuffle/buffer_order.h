// The order that a shuffle gives, and what its buffer holds at any step.
#pragma once

#include <numeric>

#include "rowtree/data/function.h"

namespace rowtree {

// The first rows fill the slots. Step t then gives up the row in a random slot, which takes input
// row `slots + t`. When the input ends, the slots are emptied in a random order. A full shuffle is
// the case of no steps. Saved states depend on all of this.
class BufferOrder {
 public:
  BufferOrder(uint64_t node_key, uint64_t epoch_key) : key_(DeriveKey(node_key, epoch_key)) {}

  int64_t SlotAt(int64_t step, int64_t slots) const {
    return UniformInt(DeriveKey(key_, step), slots);
  }
  int64_t SlotToEmpty(int64_t i, int64_t slots) const { return Permute(~key_, slots, i); }
  std::vector<int64_t> SlotsToEmpty(int64_t first, int64_t count, int64_t slots) const {
    std::vector<int64_t> order(count);
    Permute(~key_, slots, first, order);
    return order;
  }

  // Looks back for the step that last filled the slot, which takes `slots` tries on average.
  int64_t InputOf(int64_t position, int64_t slots, int64_t size) const {
    const int64_t steps = size - slots;
    const int64_t slot =
        position < steps ? SlotAt(position, slots) : SlotToEmpty(position - steps, slots);
    for (int64_t step = std::min(position, steps) - 1; step >= 0; --step) {
      if (SlotAt(step, slots) == slot) return slots + step;
    }
    return slot;
  }

  // The input row in each slot after some steps, in about `slots * log(slots)` tries.
  std::vector<int64_t> HeldAfter(int64_t steps, int64_t slots) const {
    std::vector<int64_t> held(slots);
    std::iota(held.begin(), held.end(), 0);
    for (int64_t step = steps - 1, unseen = slots; step >= 0 && unseen > 0; --step) {
      if (int64_t& row = held[SlotAt(step, slots)]; row < slots) {
        row = slots + step;
        --unseen;
      }
    }
    return held;
  }

  // `InputOf` for every position.
  std::vector<int64_t> Inputs(int64_t slots, int64_t size) const {
    std::vector<int64_t> held(slots);
    std::iota(held.begin(), held.end(), 0);
    std::vector<int64_t> inputs;
    inputs.reserve(size);
    for (int64_t step = 0; step < size - slots; ++step) {
      inputs.push_back(std::exchange(held[SlotAt(step, slots)], slots + step));
    }
    for (const int64_t slot : SlotsToEmpty(0, slots, slots)) inputs.push_back(held[slot]);
    return inputs;
  }

 private:
  uint64_t key_;
};

// Finds the oldest input row in a buffer. It is quick if it is asked for steps that grow slowly.
class OldestInBuffer {
 public:
  OldestInBuffer(BufferOrder order, int64_t slots) : order_(order), slots_(slots) {}

  int64_t operator()(int64_t steps);
  // Returns a row that is later than the oldest with a chance of less than `slots` in 10^20.
  static int64_t Bound(int64_t slots, int64_t steps);

 private:
  BufferOrder order_;
  int64_t slots_;
  int64_t steps_ = 0;
  std::vector<int64_t> held_;  // After `steps_`. It is empty until it is needed.
  int64_t oldest_ = 0;
};

// Returns a reader of the `held` rows of `input` in that order, and then of its rows from `end` on.
// `input` starts at the least of `held`. If it has none up to `end`, the reader gives no rows.
ReaderPtr RefillBuffer(ReaderPtr input, std::vector<int64_t> held, int64_t end, Progress replayed);

}  // namespace rowtree
