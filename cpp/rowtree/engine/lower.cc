#include "rowtree/engine/lower.h"

#include "rowtree/engine/passes.h"
#include "rowtree/engine/stage.h"

namespace rowtree {

int CountFused(const NodePtr& node) {
  const int most = PassEnabled("fuse") ? kMaxPlanDepth : 1;
  KernelChain chain;
  int count = 0;
  for (NodePtr at = node; count < most && chain.Accepts(at->traits()); at = at->input(), ++count) {
    chain.Prepend(at->traits(), nullptr);
  }
  return count;
}

Result<ReaderPtr> OpenReader(const NodePtr& node, const Context& context, uint64_t pass) {
  if (!node->traits().kernel()) return node->operation().Open(node, context, pass);
  KernelChain chain;
  NodePtr at = node;
  for (int left = CountFused(node); left > 0; --left, at = at->input()) {
    RT_ASSIGN(Kernel kernel, at->operation().MakeKernel(at));
    chain.Prepend(at->traits(), std::move(kernel));
  }
  RT_ASSIGN(ReaderPtr input, OpenReader(at, context, pass));
  return MakeStage(std::move(input), std::move(chain), context);
}

}  // namespace rowtree
