// Drawing rows from several datasets at random.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

// Until says when a mix ends.
enum class Until : uint8_t {
  kFirst,  // It ends when a drawn input is empty. The others' remaining rows are unused.
  kAll,    // It ends when all inputs are empty. An empty one is no longer drawn.
};

// Takes each row from an input drawn by its weight. `until` is required if an input can run out.
Result<NodePtr> Mix(std::vector<NodePtr> inputs, std::vector<double> weights, Seed seed,
                    std::optional<Until> until = std::nullopt);

}  // namespace rowtree
