// The two ways to run a mix, which give the same rows: in order, and by number.
#pragma once

#include "rowtree/engine/plan/reader_operation.h"
#include "rowtree/operators/packing/epoch_index.h"
#include "rowtree/operators/packing/mix.h"
#include "rowtree/operators/packing/turns.h"

namespace rowtree {

struct Mixing {
  // Returns the turns of `node` in an epoch, from `state` on.
  Turns TurnsOf(const DatasetNode& node, uint64_t epoch_key, Turns::State state) const;
  // Returns whether the input is drawn at any time.
  bool Draws(size_t input) const;
  // Counts the rows of each input. One that is never drawn counts as empty.
  Result<std::vector<int64_t>> SizesOfInputs(const NodePtr& node, const Counting& counting) const;

  std::vector<double> weights;
  Seed seed;
  MixOptions options;
  EpochIndex<Turns::State> index = {};  // Of the turns, if it is fetched.
};

using MixingPtr = std::shared_ptr<const Mixing>;

Status NoLengthToMixBy(std::string_view column);

Result<ReaderPtr> ReadMix(const MixingPtr& mixing, const NodePtr& node, const Context& context,
                          uint64_t epoch_key, int64_t first);

// Fetches from `inputs` by the turns of `node`, whose own inputs have the same rows.
Result<Fetcher> FetchMix(MixingPtr mixing, const NodePtr& node, std::span<const NodePtr> inputs);

}  // namespace rowtree
