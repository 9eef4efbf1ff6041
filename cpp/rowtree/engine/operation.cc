#include "rowtree/engine/operation.h"

#include "rowtree/core/interrupt.h"
#include "rowtree/engine/dataset_node.h"
#include "rowtree/engine/kernel_chain.h"
#include "rowtree/engine/lower.h"
#include "rowtree/engine/row_numbers.h"

namespace rowtree {
namespace {

// Many threads may fetch at once, but a user's function gets only those that it asked for.
Kernel LimitWorkers(Kernel kernel, int workers) {
  if (workers == 0) return kernel;
  return [kernel = std::move(kernel), turnstile = std::make_shared<Turnstile>(workers)](Rows input,
                                                                                        Rows* out) {
    return turnstile->Run([&] { return kernel(std::move(input), out); });
  };
}

}  // namespace

Result<int64_t> Operation::Count(const NodePtr& node, const Counting& counting) const {
  if (traits().role == Traits::Role::kMap) return CountRows(node->input(), counting);
  return DryRun(node, counting);
}

Result<Kernel> Operation::MakeKernel(const NodePtr& /*node*/) const {
  return Status::Misuse(Describe(), " has no kernel");
}

Result<ReaderPtr> Operation::Open(const NodePtr& node, const Context& context,
                                  uint64_t pass) const {
  RT_ASSIGN(const NodePtr fetch, FetchAll(node));
  return OpenReader(fetch, context, pass);
}

Result<Fetcher> Operation::OpenFetcher(const NodePtr& node) const {
  const Traits own = traits();
  RT_ASSIGN(Kernel kernel, MakeKernel(node));
  RT_ASSIGN(Fetcher fetch, node->input()->OpenFetcher());
  KernelChain chain;
  chain.Prepend(own, LimitWorkers(std::move(kernel), own.workers));
  Fetcher compute = [fetch = std::move(fetch), chain = std::move(chain)](
                        std::span<const RowId> positions, Rows* out) {
    Rows input;
    const Status status = fetch(positions, &input);
    return chain.Run(std::move(input), status, out);
  };
  if (own.group == 1) return compute;

  RT_ASSIGN(const int64_t size, CountRows(node->input(), {Effort::kIndex}));
  return [compute = std::move(compute), own, size](std::span<const RowId> positions,
                                                   Rows* out) -> Status {
    const bool merges = own.role == Traits::Role::kMerge;
    for (const RowId& position : positions) {
      const int64_t skipped = merges ? 0 : position.row % own.group;
      const int64_t first =
          merges ? MultiplyCounts(position.row, own.group) : position.row - skipped;
      Rows rows;
      const Status status =
          compute(CountFrom({first, position.pass}, std::min(own.group, size - first)), &rows);
      if (rows.size() <= skipped) return status;
      rows.TakeFront(skipped);
      out->Append(rows.TakeFront(1));
    }
    return {};
  };
}

}  // namespace rowtree
