#include "rowtree/engine/optimizer/passes.h"

#include <unordered_set>

#include "rowtree/engine/optimizer/project.h"
#include "rowtree/engine/optimizer/row_numbers.h"
#include "rowtree/engine/plan/order_operation.h"
#include "rowtree/engine/plan/sinking.h"
#include "rowtree/engine/plan/stored_lengths.h"

namespace rowtree {
namespace {

using Role = Traits::Role;

std::atomic<unsigned> disabled = 0;

unsigned BitOf(std::string_view pass) {
  return 1U << (std::ranges::find(kPasses, pass) - kPasses.begin());
}

template <typename Rewriter>
Result<NodePtr> RewriteInputs(const NodePtr& node, Rewriter rewrite) {
  std::vector<NodePtr> inputs;
  for (const NodePtr& input : node->inputs()) {
    RT_ASSIGN(inputs.emplace_back(), rewrite(input));
  }
  return node->WithInputs(std::move(inputs));
}

// The result has just those of the node's columns that are in `needs`, if it knows its columns.
// `chosen` says that the needs come from a projection.
Result<NodePtr> Prune(const NodePtr& node, const std::optional<NameList>& needs,
                      bool chosen = false) {
  const std::optional<Schema>& schema = node->properties().schema;
  if (!schema) return RewriteInputs(node, [](const NodePtr& input) { return Prune(input, {}); });
  Names wanted = schema->names;
  if (needs) {
    const std::unordered_set<std::string_view> needed(needs->begin(), needs->end());
    NameList kept = wanted.list();
    std::erase_if(kept, [&](const std::string& name) { return !needed.contains(name); });
    RT_ASSIGN(wanted, Names::Make(std::move(kept)));
  }

  // Whether a record is bad must not depend on which of its columns are used.
  const bool reads_all = node->traits().skips && node->inputs().empty();
  Pruning pruning;
  if (const auto* choosable = node->As<Choosable>(); choosable != nullptr && chosen) {
    RT_ASSIGN(pruning, choosable->Choose(wanted));
  }
  if (const auto* prunable = node->As<Prunable>(); prunable != nullptr && !pruning.replacement) {
    RT_ASSIGN(pruning, prunable->Prune(node, reads_all ? schema->names : wanted));
  }
  chosen = pruning.needs && (chosen || IsProjection(*node));
  std::vector<NodePtr> inputs;
  for (const NodePtr& input : node->inputs()) {
    RT_ASSIGN(inputs.emplace_back(), Prune(input, pruning.needs, chosen));
  }
  NodePtr pruned;
  if (pruning.needless) {
    pruned = inputs[0];
  } else if (pruning.replacement) {
    RT_ASSIGN(pruned, node->Rewrite(pruning.replacement, std::move(inputs)));
  } else {
    RT_ASSIGN(pruned, node->WithInputs(std::move(inputs)));
  }
  const std::optional<Schema>& made = pruned->properties().schema;
  if (made && made->names == wanted) return pruned;
  return node->Rewrite(ProjectOperation(wanted), {pruned});
}

// Calls one hook on every node that has it, inputs first.
template <typename Hook, Result<NodePtr> (Hook::*Method)(const NodePtr&) const>
Result<NodePtr> CallHook(const NodePtr& node) {
  RT_ASSIGN(NodePtr rewritten, RewriteInputs(node, CallHook<Hook, Method>));
  const auto* hook = rewritten->As<Hook>();
  return hook == nullptr ? rewritten : (hook->*Method)(rewritten);
}

// Later passes would hide the stored lengths from a step that is indexed only thanks to them.
Result<NodePtr> FetchByLengths(const NodePtr& node) {
  const bool indexed = node->properties().access >= Access::kSlow;
  if (indexed && node->As<UsesLengths>() != nullptr) return FetchAll(node);
  return RewriteInputs(node, FetchByLengths);
}

bool HasReferencesUnderMaps(NodePtr node) {
  while (node->traits().rowwise()) node = node->input();
  return node->properties().references;
}

// Moves the order operation `node` as far down as it can go.
Result<NodePtr> SinkOne(const NodePtr& node) {
  const NodePtr& input = node->input();
  OperationPtr replacement;
  if (input->traits().role == Role::kMerge) {
    replacement = node->As<OrderOperation>()->BeforeMerging(input->traits().group);
  }
  if (!replacement && !input->traits().rowwise()) return node;
  RT_ASSIGN(const NodePtr lower, node->Rewrite(replacement, input->inputs()));
  RT_ASSIGN(NodePtr sunk, SinkOne(lower));
  return input->WithInputs({std::move(sunk)});
}

Result<NodePtr> Sink(const NodePtr& node) {
  RT_ASSIGN(NodePtr rewritten, RewriteInputs(node, Sink));
  if (node->traits().role != Role::kOrder) return rewritten;
  // The user chose where a buffer stands, and rows further down may be far larger.
  if (node->traits().buffers && !HasReferencesUnderMaps(rewritten->input())) return rewritten;
  return SinkOne(rewritten);
}

Result<NodePtr> Index(const NodePtr& node) {
  if (node->traits().index == Traits::Index::kNeeded) return FetchAll(node);
  if (node->traits().index == Traits::Index::kHelps &&
      node->properties().access == Access::kIndexed) {
    const Status at_hand = CountRows(node, {Effort::kQuick}).status();
    if (at_hand.ok()) return FetchAll(node);
    if (at_hand.code() != Status::Code::kUnsupported) return at_hand;
  }
  return RewriteInputs(node, Index);
}

Status Apply(std::string_view name, const std::function<Result<NodePtr>(const NodePtr&)>& pass,
             NodePtr* root) {
  if (!PassEnabled(name)) return {};
  RT_ASSIGN(*root, pass(*root));
  return {};
}

}  // namespace

Status DisablePasses(const NameList& names) {
  unsigned bits = 0;
  for (const std::string& name : names) {
    if (BitOf(name) >> kPasses.size() != 0)
      return Status::Invalid("no pass is named ", Quote(name));
    bits |= BitOf(name);
  }
  disabled = bits;
  return {};
}

bool PassEnabled(std::string_view name) { return (disabled & BitOf(name)) == 0; }

Result<NodePtr> Optimize(NodePtr root, Purpose purpose) {
  const auto needs = purpose == Purpose::kCount ? std::optional(NameList()) : std::nullopt;
  RT_TRY(Apply("prune", [&](const NodePtr& node) { return Prune(node, needs); }, &root));
  RT_ASSIGN(root, FetchByLengths(root));
  RT_ASSIGN(root, (CallHook<MustSink, &MustSink::Sink>(root)));
  RT_TRY(Apply("expand", CallHook<Expandable, &Expandable::Expand>, &root));
  RT_TRY(Apply("sink", Sink, &root));
  RT_TRY(Apply("fuse", CallHook<Fusable, &Fusable::Fuse>, &root));
  RT_TRY(Apply("narrow", CallHook<Narrowable, &Narrowable::Narrow>, &root));
  RT_TRY(Apply("index", Index, &root));
  RT_TRY(Apply("sink", Sink, &root));
  return root;
}

Result<NodePtr> OptimizeForFetching(NodePtr root) {
  RT_TRY(Apply("prune", [](const NodePtr& node) { return Prune(node, {}); }, &root));
  RT_TRY(Apply("fuse", CallHook<Fusable, &Fusable::Fuse>, &root));
  return root;
}

}  // namespace rowtree
