// MindRecord files, MindSpore's or ours.
#pragma once

#include "rowtree/core/file.h"
#include "rowtree/engine/dataset_node.h"

namespace rowtree {

// With `whole_set`, a first file that is one shard of several stands for them all. Without
// `columns`, it reads every one. It is indexed, and needs no .db.
Result<NodePtr> ReadMindRecord(const Files& files, bool whole_set,
                               const std::optional<Names>& columns);

}  // namespace rowtree
