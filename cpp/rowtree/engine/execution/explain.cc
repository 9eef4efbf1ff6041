#include "rowtree/engine/execution/explain.h"

#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/optimizer/passes.h"

namespace rowtree {
namespace {

// `lead` starts the first line. Only branches are indented, so that a long chain stays narrow.
void Print(NodePtr node, std::string lead, bool show_fusion, std::string* text) {
  const std::string indent(lead.size(), ' ');
  for (int fused = 0;; node = node->input(), lead = indent) {
    const bool follows = fused > 1;
    fused = follows ? fused - 1 : show_fusion ? CountFused(node) : 0;
    *text +=
        Cat(lead, node->operation().Describe(), node->traits().skips ? "  [skips bad rows]" : "",
            follows ? "  [fused with the above]" : "", "\n");
    if (const NodePtr subplan = node->operation().subplan()) {
      Print(subplan, indent + "  > ", false, text);
    }
    if (node->inputs().size() != 1) break;
  }
  for (const NodePtr& input : node->inputs()) Print(input, indent + "  - ", show_fusion, text);
}

// Appends the steps that every rank repeats, inputs first.
void FindRepeated(const NodePtr& node, bool repeated, NameList* steps) {
  std::vector<NodePtr> whole;
  if (const auto* divides = node->As<DividesRows>(); divides != nullptr && !repeated) {
    whole = divides->Repeated(node);
  }
  for (const NodePtr& plan : whole) FindRepeated(plan, true, steps);
  for (const NodePtr& child : node->children()) FindRepeated(child, repeated, steps);

  const Operation& step = node->operation();
  const Properties& rows = node->properties();
  const bool cheap = (node->traits().kernel() && step.subplan()) || step.Identify().empty() ||
                     (rows.references && rows.access != Access::kStreamed);
  if (!repeated || cheap) return;
  if (std::ranges::count(*steps, step.Describe()) == 0) steps->push_back(step.Describe());
}

std::string RepeatedSteps(const NodePtr& optimized) {
  NameList steps;
  FindRepeated(optimized, false, &steps);
  if (steps.empty()) return "";
  std::string text = "Every rank repeats these steps, on the rows of all ranks:\n";
  for (const std::string& step : steps) text += Cat("  ", step, "\n");
  return text;
}

}  // namespace

void FindCaches(const NodePtr& node, std::vector<NodePtr>* caches) {
  if (node->traits().buffers && node->operation().subplan()) return caches->push_back(node);
  for (const NodePtr& child : node->children()) FindCaches(child, caches);
}

Result<std::string> ExplainRepeatedSteps(const NodePtr& root) {
  if (root->properties().filler_masks.empty()) return std::string();
  RT_ASSIGN(const NodePtr optimized, Optimize(root, Purpose::kDeliver));
  return RepeatedSteps(optimized);
}

Result<std::string> Explain(const NodePtr& root) {
  RT_ASSIGN(const NodePtr optimized, Optimize(root, Purpose::kDeliver));
  std::string text = "As written:\n";
  Print(root, "  ", false, &text);
  text += "As it runs:\n";
  Print(optimized, "  ", true, &text);
  return text + RepeatedSteps(optimized);
}

}  // namespace rowtree
