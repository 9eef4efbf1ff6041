#include "rowtree/engine/plan/row_location.h"

#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {
namespace {

constexpr size_t kMostSourcesNamed = 4;

// Clears `*numbered` if a row's number need not be the one that it has in the one source.
void FindSources(const NodePtr& node, std::vector<NodePtr>* sources, bool* numbered) {
  const std::vector<NodePtr> children = node->children();
  if (children.empty()) return sources->push_back(node);
  const Traits::Role role = node->traits().role;
  if (children.size() > 1 || role == Traits::Role::kReader || role == Traits::Role::kMerge) {
    *numbered = false;
  }
  for (const NodePtr& child : children) FindSources(child, sources, numbered);
}

bool Holds(const FilePtr& file, std::string_view bytes) {
  if (!file || file->size() != std::ssize(bytes)) return false;
  const Result<std::string> content = ReadHead(*file, bytes.size());
  return content.ok() && *content == bytes;
}

}  // namespace

void PartStarts::Note(int64_t first_row, Message label, int64_t first_number) const {
  const std::scoped_lock lock(SharedStateMutex());
  parts_[first_row] = {std::move(label), first_number};
}

RowLocation PartStarts::Locate(int64_t row) const {
  const std::scoped_lock lock(SharedStateMutex());
  const auto after = parts_.upper_bound(row);
  if (after == parts_.begin()) return {};
  const auto& [first_row, part] = *std::prev(after);
  const int64_t number = part.first_number + (row - first_row);
  Message location(part.label, " ", number);
  location.record = part.label.record.value_or(0) + number;
  return {location};
}

Message Provenance(const NodePtr& plan, int64_t row, std::string_view bytes) {
  std::vector<NodePtr> sources;
  bool numbered = true;
  FindSources(plan, &sources, &numbered);
  std::string all;
  size_t count = 0;
  for (const NodePtr& source : sources) {
    const std::optional<RowLocation> found = source->Locate(row);
    if (!found) continue;
    if (numbered || Holds(found->file, bytes)) return found->text;
    if (count++ < kMostSourcesNamed)
      all += Cat(all.empty() ? "" : " or ", source->operation().Describe());
  }
  return count > kMostSourcesNamed ? Cat(all, " or another") : all;
}

}  // namespace rowtree
