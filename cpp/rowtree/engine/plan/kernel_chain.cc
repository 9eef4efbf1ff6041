#include "rowtree/engine/plan/kernel_chain.h"

namespace rowtree {

bool KernelChain::Accepts(const Traits& traits) const {
  if (!traits.kernel()) return false;
  if (empty()) return true;
  // Groups can be cut ahead only if it is known how many rows will reach them.
  return workers_ == 0 && traits.workers == 0 &&
         (granule_ == 1 || traits.role != Traits::Role::kVary);
}

void KernelChain::Prepend(const Traits& traits, Kernel kernel) {
  granule_ = MultiplyCounts(granule_, traits.group);
  steps_.push_front({traits, std::move(kernel), granule_});
  workers_ = traits.workers;
}

Status KernelChain::Run(Rows rows, Status cut, Rows* out, int64_t* most_columns) const {
  return RunWithin(JobBudget::kUnlimited, {std::move(rows), std::move(cut)}, out, nullptr,
                   most_columns);
}

Status KernelChain::RunWithin(int64_t budget, Work work, Rows* out, std::deque<Work>* left,
                              int64_t* most_columns) const {
  Rows rows = std::move(work.rows);
  Status cut = std::move(work.cut);
  const auto note_columns = [&] {
    if (most_columns == nullptr || rows.empty()) return;
    *most_columns = std::max<int64_t>(*most_columns, std::ssize(rows.chunks()[0].columns));
  };
  note_columns();
  for (size_t i = work.step; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    // A batch that a failure cuts short is lost with it.
    if (!cut.ok() && step.traits.role == Traits::Role::kMerge) {
      rows = rows.TakeFront(rows.size() - (rows.size() % step.traits.group));
    }
    if (rows.empty()) break;
    Rows made;
    Status status = Guarded([&] {
      // A chain within a kernel shares that kernel's budget, and stops as if it had failed.
      return left == nullptr ? step.kernel(std::exchange(rows, {}), &made)
                             : step.RunWithin(budget, &rows, &made);
    });
    if (!status.ok()) {
      cut = std::move(status);
      if (left != nullptr) left->clear();
    } else if (left != nullptr && !rows.empty()) {
      left->push_front({std::exchange(rows, {}), std::exchange(cut, {}), i});
    }
    rows = std::move(made);
    note_columns();
  }
  out->Append(std::move(rows));
  return cut;
}

Status KernelChain::Step::RunWithin(int64_t budget, Rows* rows, Rows* out) const {
  // If the number of rows varies, those that were made do not tell how far the kernel got.
  if (rows->size() <= granule || traits.role == Traits::Role::kVary) {
    return kernel(std::exchange(*rows, {}), out);
  }
  {
    const JobBudget scope(budget);
    if (Status status = kernel(*rows, out); !IsOverBudget(status)) {
      *rows = {};
      return status;
    }
  }
  const int64_t used = out->size() * (traits.role == Traits::Role::kMerge ? traits.group : 1);
  rows->TakeFront(used);
  if (rows->empty() || (used > 0 && used % granule == 0)) return {};
  return kernel(rows->TakeFront(granule - (used % granule)), out);
}

}  // namespace rowtree
