#include "rowtree/consumers/tree_consumer.h"

namespace rowtree {

Status TreeConsumer::Init(NodePtr root) {
  if (adapter_ || terminated_) return Status::Misuse("Init was called twice: make a new consumer");
  adapter_ = std::make_unique<TreeAdapter>(std::move(root));
  return {};
}

Status TreeConsumer::Terminate() {
  adapter_.reset();
  terminated_ = true;
  return {};
}

Result<TreeAdapter*> TreeConsumer::adapter() const {
  if (adapter_) return adapter_.get();
  return Status::Misuse(terminated_ ? "it is closed: make a new one" : "call Init first");
}

Result<NodePtr> TreeConsumer::root() const {
  RT_ASSIGN(const TreeAdapter* owned, adapter());
  return owned->root();
}

}  // namespace rowtree
