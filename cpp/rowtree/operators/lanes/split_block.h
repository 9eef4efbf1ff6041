// A block that several lanes share. Each takes rows from all over it, so they pass through it side
// by side, and those on one rank can share one reading of a block of any size.
#pragma once

#include <atomic>
#include <deque>

#include "rowtree/engine/plan/blocks.h"
#include "rowtree/operators/lanes/deal.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {

// Counts the bytes that all of a rank's split blocks hold for lanes that are behind.
using HeldBytes = std::shared_ptr<std::atomic<int64_t>>;

// It must be owned by a shared_ptr. Any number of threads may use it at once.
class SplitBlock : public std::enable_shared_from_this<SplitBlock> {
 public:
  using Opener = std::function<Result<BlockReaderPtr>()>;

  // `readers` says how many parts will be read. If it is wrong, that only costs time or memory.
  SplitBlock(Opener open, int64_t weight, uint64_t key, int64_t readers, HeldBytes held);
  SplitBlock(const SplitBlock&) = delete;
  SplitBlock& operator=(const SplitBlock&) = delete;
  ~SplitBlock();

  // Returns a reader of the part's rows. The rows step through the places by about 0.618 of the
  // weight at a time, so a part gets its fraction of any run of them. If the weight is the number
  // of rows, each place has exactly one. Saved states depend on this.
  BlockReaderPtr Open(BlockPart part);

 private:
  class PartReader;

  struct HeldPiece {
    Piece piece;
    Status status;  // What follows its rows.
    int64_t readers = 0;
  };

  // Reads the next piece that has rows, or else the last.
  Status ReadPiece(BlockReaderPtr* reader, Piece* out) const;
  // Copies the piece with this number, or leaves `out` unset if it is no longer held.
  Status Share(int64_t number, std::optional<HeldPiece>* out);
  void DropFirst();

  const Opener open_;
  const int64_t weight_;
  const int64_t stride_;
  const int64_t first_place_;
  const int64_t readers_;
  const HeldBytes held_by_rank_;

  Semaphore turn_{1};  // Guards the rest.
  BlockReaderPtr reader_;
  std::deque<HeldPiece> held_;
  int64_t dropped_ = 0;  // How many pieces came before `held_`.
  bool abandoned_ = false;
};

}  // namespace rowtree
