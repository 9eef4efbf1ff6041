#include "rowtree/engine/kernel_chain.h"

namespace rowtree {

bool KernelChain::Accepts(const Traits& traits) const {
  if (!traits.kernel()) return false;
  if (empty()) return true;
  // Groups can be cut ahead only if it is known how many rows will reach them.
  return workers_ == 0 && traits.workers == 0 &&
         (granule_ == 1 || traits.role != Traits::Role::kVary);
}

void KernelChain::Prepend(const Traits& traits, Kernel kernel) {
  steps_.push_front({traits, std::move(kernel)});
  granule_ = MultiplyCounts(granule_, traits.group);
  workers_ = traits.workers;
}

Status KernelChain::Run(Rows rows, Status cut, Rows* out, int64_t* most_columns) const {
  const auto note_columns = [&] {
    if (most_columns == nullptr || rows.empty()) return;
    *most_columns = std::max(*most_columns, std::ssize(rows.chunks()[0].columns));
  };
  note_columns();
  for (const Step& step : steps_) {
    // A batch that a failure cuts short is lost with it.
    if (!cut.ok() && step.traits.role == Traits::Role::kMerge) {
      rows = rows.TakeFront(rows.size() - (rows.size() % step.traits.group));
    }
    if (rows.empty()) break;
    Rows made;
    Status status = Guarded([&] { return step.kernel(std::exchange(rows, {}), &made); });
    if (!status.ok()) cut = std::move(status);
    rows = std::move(made);
    note_columns();
  }
  out->Append(std::move(rows));
  return cut;
}

}  // namespace rowtree
