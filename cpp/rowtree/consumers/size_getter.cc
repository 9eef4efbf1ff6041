#include "rowtree/consumers/size_getter.h"

namespace rowtree {
namespace {

Status Endless(Status::Code code) {
  return {code, "the dataset is endless: give repeat a count, or call take"};
}

}  // namespace

Status DatasetSizeGetter::GetDatasetSize(int64_t* size, bool estimate) const {
  return Count(estimate ? Effort::kEstimate : Effort::kExact, size);
}

Status DatasetSizeGetter::GetLength(int64_t* size) const { return Count(Effort::kIndex, size); }

Status DatasetSizeGetter::GetKnownLength(int64_t* size) const {
  RT_TRY(root().status());
  if (!Count(Effort::kFree, size).ok()) *size = -1;
  return {};
}

Status DatasetSizeGetter::Count(Effort effort, int64_t* size) const {
  RT_ASSIGN(const NodePtr node, root());
  const auto code = effort == Effort::kIndex ? Status::Code::kUnsupported : Status::Code::kInvalid;
  if (node->properties().endless) return Endless(code);
  RT_ASSIGN(*size, Guarded([&] { return CountRows(node, {effort}); }));
  return *size == kEndless ? Endless(code) : Status();
}

Status DatasetSizeGetter::DryRun(const NodePtr& node, int64_t* size) {
  if (node->properties().endless) return Endless(Status::Code::kInvalid);
  RT_ASSIGN(*size, rowtree::DryRun(node, {Effort::kExact}));
  return {};
}

}  // namespace rowtree
