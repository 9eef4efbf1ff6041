#include "rowtree/consumers/tree_getters.h"

#include "rowtree/data/ragged.h"
#include "rowtree/engine/execution/skip_handling.h"
#include "rowtree/engine/optimizer/passes.h"

namespace rowtree {
namespace {

// The types of the first row, if there is one.
Result<std::optional<Schema>> Probe(const NodePtr& node) {
  if (const auto* known = node->probed().Get()) return *known;
  RT_ASSIGN(NodePtr whole, LogSkipped(node, std::make_shared<SkipLog>()));
  TreeAdapter adapter(std::move(whole), Purpose::kProbe);
  RT_TRY(adapter.Start(KeyOfEpoch(0)));
  Rows rows;
  RT_TRY(adapter.Next(1, &rows));
  std::optional<Schema> schema;
  for (const Chunk& first : rows.chunks()) {
    schema = Schema{first.names, {}};
    for (const Column& column : first.columns) {
      const ShapeView shape = column.shape(0);
      schema->columns.emplace_back(IsRaggedBatch(column, 0)
                                       ? RaggedBatch::Decode(object::View(column.bytes(0))).type()
                                       : ValueType{column.dtype(), {shape.begin(), shape.end()}});
    }
  }
  return *node->probed().Set(std::move(schema));
}

bool IsKnown(const std::optional<Schema>& schema, bool with_types) {
  const auto is_typed = [](const std::optional<ValueType>& type) { return type.has_value(); };
  return schema && (!with_types || std::ranges::all_of(schema->columns, is_typed));
}

// Probing below a step that drops rows would look at one that is never yielded, and below a
// user's function, would run those under it twice. But a probe above a batch takes its size as
// fixed.
bool IsProbedItself(const DatasetNode& node) {
  const Traits& traits = node.traits();
  return (traits.workers > 0 || traits.index == Traits::Index::kHelps) &&
         node.properties().batch_size == 1;
}

// The node's properties, with a probe filling in what inference cannot.
Result<Properties> Resolve(const NodePtr& node, bool with_types) {
  if (IsKnown(node->properties().schema, with_types)) return node->properties();
  std::vector<Properties> children;
  for (const NodePtr& child : node->children()) {
    if (node->traits().names_columns || (with_types && IsProbedItself(*node))) {
      children.push_back(child->properties());
    } else {
      RT_ASSIGN(children.emplace_back(), Resolve(child, with_types));
    }
  }
  // What one row showed may not hold of the rest, so a refusal falls back on the probe too.
  const Result<Properties> inferred = node->Infer(children);
  Properties properties = inferred.ok() ? *inferred : node->properties();
  if (IsKnown(properties.schema, with_types)) return properties;

  RT_ASSIGN(const std::optional<Schema> probed, Probe(node));
  if (!probed) return properties;
  if (!properties.schema) properties.schema = probed;
  RT_ASSIGN(const Schema seen, probed->Select(properties.schema->names));
  for (size_t index = 0; index < seen.columns.size(); ++index) {
    std::optional<ValueType>& type = properties.schema->columns[index];
    if (!type) type = seen.columns[index];
  }
  return properties;
}

}  // namespace

Status TreeGetters::GetColumnNames(NameList* names) const {
  RT_ASSIGN(const NodePtr node, root());
  RT_ASSIGN(const Properties properties, Resolve(node, /*with_types=*/false));
  *names = properties.schema.value_or(Schema()).names.list();
  return {};
}

Result<Schema> TreeGetters::TypedColumns() const {
  RT_ASSIGN(const NodePtr node, root());
  RT_ASSIGN(const Properties properties, Resolve(node, /*with_types=*/true));
  const Schema schema = properties.schema.value_or(Schema());
  NameList typed = schema.names.list();
  std::erase_if(
      typed, [&](const std::string& name) { return !schema.columns[schema.names.IndexOf(name)]; });
  return schema.Select(*Names::Make(std::move(typed)));
}

Status TreeGetters::GetOutputTypes(std::vector<std::pair<std::string, DType>>* types) const {
  RT_ASSIGN(const Schema schema, TypedColumns());
  types->clear();
  for (const auto& type : schema.columns)
    types->emplace_back(schema.names[types->size()], type->dtype);
  return {};
}

Status TreeGetters::GetOutputShapes(std::vector<std::pair<std::string, Shape>>* shapes) const {
  RT_ASSIGN(const Schema schema, TypedColumns());
  shapes->clear();
  for (const auto& type : schema.columns)
    shapes->emplace_back(schema.names[shapes->size()], type->shape);
  return {};
}

Status TreeGetters::GetBatchSize(int64_t* size) const {
  RT_ASSIGN(const NodePtr node, root());
  *size = node->properties().batch_size;
  return {};
}

Status TreeGetters::GetRepeatCount(int64_t* count) const {
  RT_ASSIGN(const NodePtr node, root());
  *count = node->properties().repeat_count;
  return {};
}

Status TreeGetters::GetNumClasses(int64_t* count) const {
  RT_ASSIGN(const NodePtr node, root());
  const auto& classes = node->properties().classes;
  *count = classes && !classes->empty() ? std::ssize(*classes) : -1;
  return {};
}

Status TreeGetters::GetClassIndexing(ClassIndexing* classes) const {
  RT_ASSIGN(const NodePtr node, root());
  *classes = node->properties().classes ? *node->properties().classes : ClassIndexing();
  return {};
}

Status TreeGetters::GetRow(int64_t index, Chunk* row) const {
  RT_ASSIGN(const NodePtr node, root());
  if (node->properties().access == Access::kStreamed) {
    return Status::Unsupported(
        "the dataset is not indexed, as generators, filters and compressed or ",
        "remote files are not: iterate over it, or call cache() first");
  }
  return Guarded([&]() -> Status {
    Mapping::CatchFaults();
    if (access_.Get() == nullptr) {
      RT_ASSIGN(const NodePtr plan, OptimizeForFetching(node));
      RT_ASSIGN(Fetcher fetch, plan->OpenFetcher());
      RT_ASSIGN(const int64_t size, CountRows(plan, {Effort::kIndex}));
      access_.Set({size, std::move(fetch)});
    }
    const auto& [size, fetch] = *access_.Get();
    if (size == kEndless && index < 0)
      return Status::OutOfRange("an endless dataset has no row ", index);
    const RowId position{index < 0 ? index + size : index, KeyOfEpoch(0)};
    if (position.row < 0 || position.row >= size) {
      return Status::OutOfRange("there is no row ", index, " in a dataset of ", size);
    }
    Rows rows;
    RT_TRY(fetch({&position, 1}, &rows));
    *row = rows.chunks()[0];
    if (!row->hole) return row->skipped_rows ? Log(*row->skipped_rows) : Status();
    const std::vector<SkippedRow>& causes = row->skipped_rows->list;
    return Status::DataError("row ", index, " is lost",
                             causes.empty() ? "" : ": " + causes[0].what);
  });
}

}  // namespace rowtree
