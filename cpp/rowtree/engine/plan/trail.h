// Trails let a reader start in the middle of an epoch without reading the rows before.
//
// As it reads, a reader notes checkpoints on its trail. A cursor holds one checkpoint of each
// reader: the last before the rows that were delivered, and then, down the tree, the last before
// the rows that this one names. A reader that resumes opens at its checkpoint, and passes over the
// few rows after it. One that finds none starts from its beginning, which is only slower.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "rowtree/base/status.h"

namespace rowtree {

class DatasetNode;

// Says that a reader gives its rows from `row` on if it opens its inputs at `inputs`, and takes up
// `state`. Every number is at least 0 and below 2^62. Saved states hold checkpoints, so a reader
// that changes what its numbers mean must pass a new name to Trail::Start.
struct Checkpoint {
  int64_t row = 0;
  std::vector<int64_t> inputs = {};
  std::vector<int64_t> state = {};
  int64_t first_input = 0;  // The input that `inputs` begins with. Those before it are finished.
  bool saved = false;       // Trail::Start has found it in a cursor.
};

// Returns the name under which a step's checkpoints are saved. The optimizer's passes keep it.
std::string StepName(const DatasetNode& node);

// The error for a saved checkpoint that no reader could have noted.
Status DamagedCursor();

// A handle to one reader's checkpoints in one epoch. Any thread may use it. An empty Trail notes
// nothing and finds nothing.
class Trail {
 public:
  // Turns a row of a reader into the row of an input at which it must open that input.
  using RowMap = std::function<int64_t(int64_t row)>;

  Trail() = default;

  // Returns the trail of a whole tree, whose readers find their checkpoints in `cursor`. Several
  // cursors of one pipeline may be joined with spaces.
  static Result<Trail> OfTree(std::string_view cursor, uint64_t epoch_key);

  // Returns the last saved checkpoint before the row `first`, or else `beginning`. It has as many
  // inputs as `beginning`, and at least as much state. Call it once, before Note.
  //
  // A checkpoint at `first` itself is not used. So one row is always passed over, and with it go
  // the reports of skipped rows that are met a second time.
  Result<Checkpoint> Start(const DatasetNode& node, int64_t first, Checkpoint beginning) const;
  // The same, for a reader that is known by a name of its own, and not by its node's StepName.
  Result<Checkpoint> Start(std::string_view name, int64_t first, Checkpoint beginning) const;
  // The row must be at least that of the last checkpoint. Call it about once for each chunk.
  void Note(Checkpoint checkpoint) const;

  // Returns a new trail for an input. Without `map`, the checkpoints say where that input is.
  // If `map` is slow, `bound` gives a quick lower bound, by which old checkpoints are dropped.
  Trail Input(int64_t input, RowMap map = nullptr, RowMap bound = nullptr) const;
  // As Input, for a step with one input and no checkpoints. The optimizer may move such a step,
  // so the readers below it find their checkpoints whether or not it is there.
  Trail Through(RowMap map) const;

  // The following methods are for the trail of a whole tree.

  // Promises that no cursor before `row` will be asked for, so that old checkpoints can be dropped.
  void Release(int64_t row) const;
  // Returns the cursor for opening the tree at `row` or later, as text. It is empty after a fork.
  std::string CursorAt(int64_t row) const;

 private:
  struct Tree;
  struct Track;

  Trail(std::shared_ptr<Tree> tree, std::shared_ptr<Track> track)
      : tree_(std::move(tree)), track_(std::move(track)) {}
  Trail Branch(int64_t input, Track track) const;

  std::shared_ptr<Tree> tree_;
  std::shared_ptr<Track> track_;
};

}  // namespace rowtree
