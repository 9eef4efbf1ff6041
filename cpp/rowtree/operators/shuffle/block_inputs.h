// The blocks that a shuffle reads: those of one source, or of several that concat has joined.
#pragma once

#include "rowtree/engine/plan/blocks.h"
#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

// One source's blocks, and the steps from it up to the shuffle. These run on each piece as it is
// read, before the rows are mixed.
struct BlockInput {
  struct Step {
    NodePtr node;
    size_t input = 0;  // Which of the node's inputs leads to the source.
  };

  BlocksPtr blocks;
  std::vector<Step> steps = {};
};

// Returns the node's own blocks, or null.
BlocksPtr OwnBlocks(const NodePtr& node);

// Returns what a source without blocks of its own expands to, and any other node as it is.
Result<NodePtr> ExpandToBlocks(const NodePtr& node);

// Returns the sources of a plan, or none unless all its rows can be made block by block. It reads
// no file.
Result<std::vector<BlockInput>> FindBlockInputs(const NodePtr& written);

// The blocks of all inputs as one list, ready to be read. Any number of threads may use it at once.
class InputBlocks {
 public:
  // With `picking`, it counts the rows of each block if a step picks rows by position, and leaves
  // out the blocks of which none is kept. Without it, the result cannot be read.
  static Result<std::shared_ptr<const InputBlocks>> List(const std::vector<BlockInput>& inputs,
                                                         bool picking);

  // Returns the decoded size of each block, which is at least 1.
  const std::vector<int64_t>& sizes() const { return sizes_; }
  const Block& block(size_t i) const;
  bool remote() const { return remote_; }
  bool held_whole() const { return held_whole_; }

  // Returns the rows that each block gives. Unless it `must`, it returns nothing if the lists lack
  // their counts, or if there are too many rows to ask of each whether a step picks it.
  Result<std::vector<int64_t>> CountRows(bool must) const;

  // The reader must not outlive this object.
  Result<BlockReaderPtr> Open(size_t i, uint64_t epoch_key, Purpose purpose) const;

 private:
  // Changes a piece's rows. Adding `shift` to a row's number gives its position for a step that
  // picks rows.
  using Step = std::function<Status(int64_t shift, Rows* rows)>;

  struct Input {
    BlocksPtr blocks;
    std::span<const Block> list;
    std::vector<int64_t> firsts;
    int64_t ratio = 1;  // What the sizes are multiplied by, for records that are compressed.
    std::vector<Step> steps = {};
    std::function<bool(int64_t)> keeps = nullptr;  // Set if a step picks rows by position.
  };

  struct Entry {
    size_t input;
    size_t block;
    int64_t position = 0;
  };

  class Reader;

  std::vector<Input> inputs_;
  std::vector<Entry> entries_;
  std::vector<int64_t> sizes_;
  bool remote_ = false;
  bool held_whole_ = false;
};

}  // namespace rowtree
