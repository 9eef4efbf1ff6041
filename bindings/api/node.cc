// The questions that Python asks of a node. None of them reads a row.
#include "bindings/module.h"
#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/engine/plan/hooks.h"

namespace rowtree::python {
namespace {

// Returns the type of each column as text, which is empty if the type is unknown.
py::object KnownColumns(const DatasetNode& node) {
  const std::optional<Schema>& schema = node.properties().schema;
  if (!schema) return py::none();
  py::dict columns;
  for (size_t index = 0; index < schema->columns.size(); ++index) {
    const std::optional<ValueType>& type = schema->columns[index];
    columns[py::str(schema->names[index])] = type ? ToText(*type) : "";
  }
  return columns;
}

// Returns the columns of its input from which a map computes `column`, or nothing if it may use
// any. An empty list means that the node is no map, or leaves the column alone.
Result<std::optional<NameList>> ColumnsBehind(const NodePtr& node, const std::string& column) {
  const auto* map = node->As<Prunable>();
  if (node->traits().names_columns || (node->traits().kernel() && node->operation().subplan())) {
    return std::nullopt;
  }
  if (node->traits().role != Traits::Role::kMap || map == nullptr) return NameList();
  RT_ASSIGN(const Names wanted, Names::Make({column}));
  RT_ASSIGN(const Pruning pruning, map->Prune(node, wanted));
  return pruning.needless ? NameList() : pruning.needs;
}

template <typename T>
auto Property(T Properties::* field) {
  return [field](const DatasetNode& node) { return node.properties().*field; };
}

}  // namespace

void BindNode(py::module_& module) {
  using Node = const DatasetNode&;
  py::classh<DatasetNode>(module, "Node")
      .def("columns_behind", ColumnsBehind)
      .def_property_readonly("batch_depth", Property(&Properties::batch_depth))
      .def_property_readonly("columns", KnownColumns)
      .def_property_readonly("depth", &DatasetNode::depth)
      .def_property_readonly("description", [](Node node) { return node.operation().Describe(); })
      .def_property_readonly("endless", Property(&Properties::endless))
      .def_property_readonly("filler_masks", Property(&Properties::filler_masks))
      .def_property_readonly("indexed",
                             [](Node node) { return node.properties().access >= Access::kSlow; })
      .def_property_readonly("maps_rows",
                             [](Node node) { return node.traits().role == Traits::Role::kMap; })
      .def_property_readonly("may_skip", Property(&Properties::may_skip))
      .def_property_readonly("runs_function",
                             [](Node node) {
                               const Traits& traits = node.traits();
                               return traits.names_columns ||
                                      (traits.workers > 0 && !node.operation().subplan());
                             })
      .def_property_readonly("sharded", Property(&Properties::sharded))
      .def_property_readonly("skips_by_chance",
                             [](Node node) { return node.properties().by_process.skipped; })
      .def_property_readonly("values_vary_by_epoch",
                             [](Node node) { return node.properties().by_epoch.values; })
      .def_property_readonly("varies_by_epoch", [](Node node) {
        const Variation& varies = node.properties().by_epoch;
        return varies.order || varies.values || varies.count;
      });
}

}  // namespace rowtree::python
