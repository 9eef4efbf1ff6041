// A stage runs kernels out of order, and delivers their rows in order.
#pragma once

#include "rowtree/engine/plan/kernel_chain.h"
#include "rowtree/engine/plan/reader_operation.h"

namespace rowtree {

// A thread of the stage's own reads `input` and cuts it into jobs, so `input` may block. Native
// kernels run on the compute pool, and users' functions on threads of the stage. With no kernels,
// it only reads ahead. A probe runs on the caller's thread and reads nothing ahead.
//
// If it is opened `from` a checkpoint, it notes another on the context's trail for each job.
ReaderPtr MakeStage(ReaderPtr input, KernelChain chain, const Context& context,
                    const std::optional<Checkpoint>& from = std::nullopt);

}  // namespace rowtree
