// Hadoop SequenceFiles.
#pragma once

#include "rowtree/core/file.h"
#include "rowtree/core/losses.h"
#include "rowtree/engine/dataset_node.h"

namespace rowtree {

// The columns "key" and "value", but none for a NullWritable. With `raw`, a Text and any class that
// is not known are bytes. It is indexed unless a file is compressed in blocks.
Result<NodePtr> ReadSequenceFile(const Files& files, bool raw = false,
                                 const OnError& on_error = nullptr);

}  // namespace rowtree
