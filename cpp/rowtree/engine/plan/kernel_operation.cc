#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/data/lineage.h"
#include "rowtree/data/skipped_rows.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

Status MapWholeRows(const Kernel& kernel, const Rows& rows, Rows* out) {
  SkippedRows removed;
  Rows whole = WithoutSkipped(rows, &removed);
  Rows made;
  Status status = whole.empty() ? Status() : kernel(std::move(whole), &made);
  for (const Chunk& chunk : rows.chunks()) {
    Rows next = chunk.hole ? Rows(chunk) : made.TakeFront(chunk.size());
    const bool cut = next.size() < chunk.size();
    if (chunk.skipped_rows && !chunk.hole && !cut) AttachSkipped(*chunk.skipped_rows, &next);
    out->Append(std::move(next));
    if (cut) break;
  }
  return status;
}

Status VaryWholeRows(const Kernel& kernel, Rows rows, Rows* out) {
  while (!rows.empty()) {
    if (Rows clean = TakeClean(&rows, kEndless); !clean.empty()) {
      RT_TRY(kernel(std::move(clean), out));
      continue;
    }
    const RowId id = rows.chunks()[0].ids[0];
    SkippedRows skipped_rows;
    Rows made;
    if (Rows row = WithoutSkipped(rows.TakeFront(1), &skipped_rows); !row.empty()) {
      RT_TRY(kernel(std::move(row), &made));
    }
    if (made.empty()) made.Append(MakeHole(id, {}));
    AttachSkipped({std::move(skipped_rows.list)}, &made);
    out->Append(std::move(made));
  }
  return {};
}

// Hides skipped rows from `kernel`. Holes keep their positions, and notes stay with their rows.
Kernel BypassSkipped(Kernel kernel, const Traits& traits) {
  return [kernel = std::move(kernel), traits](Rows rows, Rows* out) -> Status {
    if (!AnySkipped(rows)) return kernel(std::move(rows), out);
    if (traits.role == Traits::Role::kVary) return VaryWholeRows(kernel, std::move(rows), out);
    while (!rows.empty()) {
      RT_TRY(MapWholeRows(kernel, rows.TakeFront(traits.group > 1 ? traits.group : kEndless), out));
    }
    return {};
  };
}

// Gives each row that `kernel` makes the origins of the row that it was made from.
Kernel KeepOrigins(Kernel kernel) {
  return [kernel = std::move(kernel)](Rows rows, Rows* out) {
    const OriginsOfInput origins(rows);
    const size_t before = out->chunks().size();
    Status status = kernel(std::move(rows), out);
    origins.GiveTo(out, before);
    return status;
  };
}

Kernel LimitThreads(Kernel kernel, std::shared_ptr<Semaphore> workers) {
  if (!workers) return kernel;
  return [kernel = std::move(kernel), workers = std::move(workers)](Rows input, Rows* out) {
    const Timer waiting;
    return workers->Run([&] { return kernel(std::move(input), out); });
  };
}

}  // namespace

Result<Fetcher> KernelOperation::OpenFetcher(const NodePtr& node) const {
  const Traits own = node->traits();
  RT_ASSIGN(Kernel kernel, OpenSharedKernel(node));
  RT_ASSIGN(Fetcher fetch, node->input()->OpenFetcher());
  KernelChain chain;
  chain.Prepend(own, std::move(kernel));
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
    OutputMeter meter(out);
    for (const RowId& position : positions) {
      RT_TRY(meter.CheckBudget());
      const JobBudget whole_group(JobBudget::kUnlimited);
      const int64_t skipped = merges ? 0 : position.row % own.group;
      const int64_t first =
          merges ? MultiplyCounts(position.row, own.group) : position.row - skipped;
      Rows rows;
      const Status status = compute(
          ConsecutiveIds({first, position.epoch_key}, std::min(own.group, size - first)), &rows);
      if (rows.size() <= skipped) return status;
      rows.TakeFront(skipped);
      out->Append(rows.TakeFront(1));
    }
    return {};
  };
}

Result<Kernel> OpenKernel(const NodePtr& node) {
  RT_ASSIGN(Kernel kernel, node->As<KernelOperation>()->MakeKernel(node));
  if (node->traits().role == Traits::Role::kMap) kernel = KeepOrigins(std::move(kernel));
  if (node->input()->properties().may_skip && !node->traits().handles_skipped_rows) {
    kernel = BypassSkipped(std::move(kernel), node->traits());
  }
  if (!node->operation().subplan()) {  // Otherwise its steps time themselves.
    kernel = [kernel = std::move(kernel), label = node->Label()](Rows input, Rows* out) {
      return Timer::Charge(label, out, [&](Rows* made) { return kernel(std::move(input), made); });
    };
  }
  return LimitThreads(std::move(kernel), node->shared_workers());
}

Result<Kernel> OpenSharedKernel(const NodePtr& node) {
  RT_ASSIGN(Kernel kernel, OpenKernel(node));
  const int workers = node->traits().workers;
  if (workers == 0 || node->shared_workers()) return kernel;
  return LimitThreads(std::move(kernel), std::make_shared<Semaphore>(workers));
}

Rows TakeClean(Rows* rows, int64_t max_rows) {
  int64_t count = 0;
  for (const Chunk& chunk : rows->chunks()) {
    if (chunk.skipped_rows || count >= max_rows) break;
    count += chunk.size();
  }
  return rows->TakeFront(std::min(count, max_rows));
}

}  // namespace rowtree
