#include "rowtree/sources/arrow_source.h"

#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/reader_operation.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

using arrow::CArray;
using arrow::Owned;

constexpr int64_t kMostRowsAtOnce = 1 << 14;

struct Declared {
  ValueType type;
  std::string top_name;
  NameList leaves;
};

// What a source shares with its pruned forms and its readers.
struct Shared {
  std::shared_ptr<const ArrowTable> table;
  Fills fills;
  OnError on_error;
  std::string first_field;  // Read if only the number of rows matters.
  Memo<std::optional<int64_t>> size;
  std::atomic<bool> had_rows = false;
  PartStarts starts;
};

Status CheckCall(arrow::CStream* stream, int error) {
  if (error == 0) return {};
  const char* const text = stream->get_last_error(stream);
  const std::string message = text == nullptr ? std::generic_category().message(error) : text;
  return Status::DataError(FindInvalidUtf8(message) == std::string::npos ? message
                                                                         : Quote(message));
}

class Reader : public RowReader {
 public:
  Reader(std::shared_ptr<Shared> shared, Table<Declared> columns, Purpose purpose,
         uint64_t epoch_key)
      : shared_(std::move(shared)),
        columns_(std::move(columns)),
        purpose_(purpose),
        next_{0, epoch_key} {}

  Status Next(int64_t max_rows, Rows* out) override {
    while (first_ == end_ && gap_.rows == 0 && !ended_) {
      RT_TRY(CheckInterrupt());
      RT_TRY(stream_ ? NextBatch().At(part_name_) : NextStream());
    }
    if (ended_) return {};
    max_rows = std::min(max_rows, kMostRowsAtOnce);
    if (gap_.rows > 0) return AddHoles(std::min(max_rows, gap_.rows), out);

    const int64_t rows = std::min(max_rows, end_ - first_);
    const auto import = [&](Rows numbers, Rows* made) {
      return Import(std::move(numbers.chunks()[0].ids), made);
    };
    RT_TRY(
        RunSkipping(shared_->on_error, Rows(Chunk{{}, ConsecutiveIds(next_, rows)}), import, out));
    first_ += rows;
    next_.row += rows;
    return {};
  }

 private:
  NameList TopNames() const {
    NameList names;
    std::unordered_set<std::string_view> seen;
    for (const Declared& column : columns_.columns) {
      if (seen.insert(column.top_name).second) names.push_back(column.top_name);
    }
    return names.empty() && !shared_->first_field.empty() ? NameList{shared_->first_field} : names;
  }

  Status NextStream() {
    if (!parts_) {
      RT_ASSIGN(parts_, shared_->table->Open(TopNames(), purpose_));
    }
    Result<ArrowTable::Part> part = parts_->Next();
    RT_TRY(part.status().At(shared_->table->name()));
    if (part->name) {
      part_name_ = *part->name;
      part_start_ = next_.row;
    }
    stream_ = std::move(part->stream);
    if (stream_) return FindFields().At(part_name_);
    gap_ = std::move(part->gap);
    long_gap_ = gap_.rows > 1;
    ended_ = gap_.rows == 0;
    return ended_ ? CheckCount().At(shared_->table->name()) : Status();
  }

  // Every hole carries the note, since a shard may get any one of them.
  Status AddHoles(int64_t rows, Rows* out) {
    if (!shared_->on_error) return Status::DataError(gap_.why);
    Chunk hole = MakeHole(
        next_, {{.what = gap_.why.text, .limit = shared_->on_error, .spans_rows = long_gap_}});
    for (const int64_t end = next_.row + rows; next_.row < end; ++next_.row) {
      hole.ids = ConsecutiveIds(next_, 1);
      out->Append(hole);
    }
    gap_.rows -= rows;
    return {};
  }

  Status CheckCount() const {
    if (const auto* size = shared_->size.Get(); size != nullptr && *size && **size != next_.row) {
      return Status::DataError("it had ", **size, " rows and now gave ", next_.row,
                               ": build the dataset again");
    }
    if (next_.row > 0 || !shared_->had_rows) return {};
    return Status::Misuse("it had rows and now gave none, as a stream that can be read only once ",
                          "does: call cache(), or read it into a table first");
  }

  Status FindFields() {
    RT_ASSIGN(const auto schema, SchemaOfStream(stream_.get()));
    Result<std::vector<arrow::Field>> found = arrow::SelectFields(*schema, columns_.names.list());
    if (!found.ok()) return Status::DataError(found.status().details());
    fields_ = std::move(*found);
    for (size_t i = 0; i < fields_.size(); ++i) {
      const arrow::Field& field = fields_[i];
      if (i == columns_.names.size() || field.name != columns_.names[i]) {
        return Status::DataError("column ", ColumnName{field.name},
                                 " is repeated, or was not there at ",
                                 "the start: read this part by itself");
      }
      if (const ValueType& type = columns_.columns[i].type; !arrow::CanHold(field, type)) {
        return Status::DataError("column ", ColumnName{field.name}, " is ", field.type,
                                 " here and ", type, " at the start: read the parts separately",
                                 PythonOrShell(", Cast, and concat", ""));
      }
    }
    return {};
  }

  Status NextBatch() {
    arrays_.clear();
    Owned<CArray> batch;
    RT_TRY(CheckCall(stream_.get(), stream_->get_next(stream_.get(), batch.get())));
    if (!batch) {
      stream_ = {};
      return {};
    }
    if (batch->null_count > 0) return Status::DataError("whole rows are null: filter them out");
    // Each lives by itself, so that a user who keeps one column does not keep all.
    for (CArray* child : std::span(batch->children, batch->n_children)) {
      arrays_.push_back(std::make_shared<Owned<CArray>>(child));
    }
    first_ = batch->offset;
    end_ = first_ + batch->length;
    if (batch->length == 0) return {};
    shared_->had_rows = true;
    shared_->starts.Note(part_start_, Message(part_name_, ", row"));
    return {};
  }

  // Some consecutive rows of those that are left in the batch.
  Status Import(Array<RowId> ids, Rows* out) const {
    const int64_t number = ids[0].row;
    const int64_t first = first_ + (number - next_.row);
    int64_t rows = ids.size();
    Table<arrow::Runs> runs{columns_.names, std::vector<arrow::Runs>(fields_.size())};
    Status failure;
    for (size_t i = 0; i < fields_.size(); ++i) {
      const arrow::Field& field = fields_[i];
      const Status status =
          arrow::ImportColumn(field, columns_.columns[i].type, arrays_[field.top_index],
                              shared_->table->fresh(), first, rows, &runs.columns[i]);
      if (status.ok()) continue;
      rows = arrow::CountRows(runs.columns[i]);
      const int64_t row = number - part_start_ + rows;
      Message location(part_name_, ": row ", row, ": column ", ColumnName{field.name});
      location.record = part_name_.record.value_or(0) + row;  // A slice starts within its file.
      failure = status.At(location);
    }
    Rows made = arrow::JoinRuns(runs, ids.Slice(0, rows));
    for (Chunk& chunk : made.chunks()) RT_TRY(shared_->fills.Apply(&chunk));
    out->Append(std::move(made));
    return failure;
  }

  std::shared_ptr<Shared> shared_;
  Table<Declared> columns_;
  Purpose purpose_;
  RowId next_;
  bool ended_ = false;

  std::unique_ptr<ArrowTable::PartReader> parts_;
  Message part_name_ = shared_->table->name();
  int64_t part_start_ = 0;
  ArrowTable::Gap gap_;    // What is left of it.
  bool long_gap_ = false;  // It began with several rows.
  Owned<arrow::CStream> stream_;
  std::vector<arrow::Field> fields_;  // Where the columns are in this stream.

  std::vector<std::shared_ptr<Owned<CArray>>> arrays_;
  int64_t first_ = 0;  // Their rows that are left.
  int64_t end_ = 0;
};

class ArrowSource : public ReaderOperation, public Source, public Prunable {
 public:
  ArrowSource(std::shared_ptr<Shared> shared, Table<Declared> columns)
      : shared_(std::move(shared)), columns_(std::move(columns)) {}

  std::string Describe() const override {
    return Cat(shared_->table->name(), " of ", NamesText(columns_.names.list()));
  }

  std::string Identify() const override {
    NameList leaves;
    for (const Declared& column : columns_.columns) {
      leaves.insert(leaves.end(), column.leaves.begin(), column.leaves.end());
    }
    return Cat(shared_->table->identity(), " of ", Join(leaves, Quote), shared_->fills.Identify());
  }

  Result<Origin> origin() const override {
    RT_ASSIGN(Files files, shared_->table->FindFiles());
    return Origin{std::move(files)};
  }

  std::optional<RowLocation> Locate(int64_t row) const override {
    return shared_->starts.Locate(row);
  }
  Traits traits() const override { return {.skips = !!shared_->on_error}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->sharded = shared_->table->sliced();
    out->schema = Schema{columns_.names, {}};
    for (const Declared& column : columns_.columns) out->schema->columns.emplace_back(column.type);
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    const std::optional<int64_t>* size = shared_->size.Get();
    if (size == nullptr && counting.effort >= Effort::kQuick) {
      RT_ASSIGN(const std::optional<int64_t> asked, shared_->table->Size());
      size = shared_->size.Set(asked);
    }
    if (size != nullptr && *size) return **size;
    return DryRun(node, counting);
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    RT_ASSIGN(Table<Declared> selected, columns_.Select(wanted));
    return Pruning{.replacement = std::make_shared<ArrowSource>(shared_, std::move(selected))};
  }

  Result<ReaderPtr> Open(const NodePtr& /*node*/, const Context& context, uint64_t epoch_key,
                         int64_t /*first*/) const override {
    return std::make_unique<Reader>(shared_, columns_, context.purpose, epoch_key);
  }

 private:
  std::shared_ptr<Shared> shared_;
  Table<Declared> columns_;
};

}  // namespace

Result<Owned<arrow::CSchema>> SchemaOfStream(arrow::CStream* stream) {
  Owned<arrow::CSchema> schema;
  RT_TRY(CheckCall(stream, stream->get_schema(stream, schema.get())));
  return schema;
}

Result<NodePtr> FromArrow(std::shared_ptr<const ArrowTable> table,
                          const std::vector<arrow::Field>& fields, Fills fills, OnError on_error) {
  NameList names;
  Table<Declared> columns;
  for (const arrow::Field& field : fields) {
    names.push_back(field.name);
    columns.columns.push_back({field.type, field.top_name, field.leaves});
  }
  RT_ASSIGN(columns.names, Names::Make(std::move(names)));
  auto shared = std::make_shared<Shared>();
  shared->table = std::move(table);
  shared->fills = std::move(fills);
  shared->on_error = std::move(on_error);
  if (!fields.empty()) shared->first_field = fields[0].top_name;
  return MakeNode<ArrowSource>({}, std::move(shared), std::move(columns));
}

}  // namespace rowtree
