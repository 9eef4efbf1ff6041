#include "rowtree/consumers/arrow_consumer.h"

#include "rowtree/engine/execution/skip_handling.h"
#include "rowtree/formats/arrow/infer.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

constexpr int64_t kSampledRows = 1000;
// Small chunks, as where arrays and objects take turns, are joined into batches of this size.
constexpr int64_t kJoinedBytes = 1 << 20;

// Widens `*type` by the first rows. A batch counts as the rows in it.
Status WidenBySample(const NodePtr& node, arrow::RowType* type) {
  const int64_t most =
      std::max<int64_t>(kSampledRows / std::max<int64_t>(node->properties().batch_size, 1), 1);
  RT_ASSIGN(NodePtr whole, LogSkipped(node, std::make_shared<SkipLog>()));
  TreeAdapter adapter(std::move(whole), Purpose::kProbe);
  RT_TRY(adapter.Start(KeyOfEpoch(0)));
  for (int64_t done = 0; done < most;) {
    Rows rows;
    RT_TRY(adapter.Next(most - done, &rows));
    if (rows.empty()) break;
    for (Chunk& chunk : rows.chunks()) {
      RT_TRY(AlignColumns(type->names, &chunk));
      for (size_t i = 0; i < chunk.columns.size(); ++i) {
        RT_TRY(arrow::Widen(chunk.columns[i], type->names[i], done, &type->columns[i]));
      }
      done += chunk.size();
    }
  }
  return {};
}

}  // namespace

Status ArrowConsumer::FindType() {
  if (type_) return {};
  RT_ASSIGN(const NodePtr node, root());
  RT_ASSIGN(Schema schema, TypedColumns());
  const Schema planned = node->properties().schema.value_or(Schema());
  bool is_clear = true;
  for (size_t i = 0; i < schema.columns.size(); ++i) {
    ValueType& type = *schema.columns[i];
    is_clear &= type.dtype != DType::kObject;
    const size_t index = planned.names.IndexOf(schema.names[i]);
    if (index != Names::kAbsent && planned.columns[index]) continue;
    is_clear &= NumElements(type.shape) > 0;  // An empty list does not show its dtype.
    std::ranges::fill(type.shape, kVaries);
  }
  arrow::RowType type = arrow::RowTypeOf(schema);
  if (!is_clear) RT_TRY(WidenBySample(node, &type));
  for (ObjectType& column : type.columns) arrow::LoosenLengths(&column);
  type_ = std::move(type);
  return {};
}

Result<arrow::Owned<arrow::CSchema>> ArrowConsumer::GetSchema() {
  RT_TRY(FindType());
  return arrow::ExportSchema(*type_);
}

Status ArrowConsumer::CheckFit(Chunk* chunk) {
  constexpr std::string_view kWhy =
      ", which the stream took from its first rows: save() the dataset as Parquet, which looks at "
      "all rows, and read that";
  RT_TRY(AlignColumns(type_->names, chunk));
  for (size_t i = 0; i < chunk->columns.size(); ++i) {
    RT_TRY(arrow::CheckFit(chunk->columns[i], type_->names[i], done_, kWhy, &type_->columns[i]));
  }
  done_ += chunk->size();
  return {};
}

Result<arrow::Owned<arrow::CArray>> ArrowConsumer::GetNext() {
  RT_TRY(CheckInterrupt());
  RT_TRY(FindType());
  if (tree() == nullptr) {
    RT_ASSIGN(NodePtr whole, RootWithoutHoles());
    MakeTree(std::move(whole));
    RT_TRY(tree()->Start(KeyOfEpoch(0)));
  }
  if (rows_.empty()) RT_TRY(tree()->Next(kEndless, &rows_));
  if (rows_.empty()) return arrow::Owned<arrow::CArray>();
  int64_t count = 0;
  for (int64_t bytes = 0; Chunk& chunk : rows_.chunks()) {
    for (const Column& column : chunk.columns) bytes += column.ByteSize();
    if (count > 0 && bytes > kJoinedBytes) break;
    RT_TRY(CheckFit(&chunk));
    count += chunk.size();
  }
  std::vector<arrow::ArrayExporter> columns(type_->columns.begin(), type_->columns.end());
  for (const Rows taken = rows_.TakeFront(count); const Chunk& chunk : taken.chunks()) {
    for (size_t i = 0; i < columns.size(); ++i) columns[i].AddRows(chunk.columns[i]);
  }
  return arrow::ExportBatch(type_->names, std::move(columns), count);
}

}  // namespace rowtree
