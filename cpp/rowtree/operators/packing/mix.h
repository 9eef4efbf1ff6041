// Drawing rows from several datasets at random.
#pragma once

#include "rowtree/operators/packing/mix_watch.h"

namespace rowtree {

// Until says when a mix ends.
enum class Until : uint8_t {
  kFirst,  // It ends when a drawn input is empty. The others' remaining rows are unused.
  kAll,    // It ends when all inputs are empty. An empty one is no longer drawn.
};

// The weights that a mix had, up to a row of one epoch, before they were changed.
struct EarlierWeights {
  std::vector<double> weights;
  MixWatch::Seen until;
};

struct MixOptions {
  std::optional<Until> until = std::nullopt;  // It is required if an input can run out.
  // If it is set, the weights are shares of the elements of this column, and not of the rows.
  std::optional<std::string> by = std::nullopt;
  std::vector<EarlierWeights> earlier = {};  // The oldest come first.
  std::shared_ptr<MixWatch> watch = nullptr;
};

// Takes each row from an input drawn by its weight. If all the inputs are endless and have stored
// lengths, the result is indexed.
Result<NodePtr> Mix(std::vector<NodePtr> inputs, std::vector<double> weights, Seed seed,
                    MixOptions options = {});

}  // namespace rowtree
