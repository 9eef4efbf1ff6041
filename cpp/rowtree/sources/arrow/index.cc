#include "rowtree/sources/arrow/index.h"

#include <set>

#include "rowtree/data/gather.h"
#include "rowtree/data/job_budget.h"
#include "rowtree/formats/arrow/array_view.h"
#include "rowtree/io/touched_files.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {

class ArrowIndex::Fetch {
 public:
  Fetch(std::shared_ptr<const ArrowIndex> index, std::shared_ptr<const ArrowInput> input)
      : index_(std::move(index)), input_(std::move(input)) {
    for (const Stream& stream : index_->streams_) {
      importers_.push_back(stream.schema ? BatchImporter::Make(input_->columns, *stream.schema)
                                         : Status::DataError(stream.gap.why));
    }
  }

  // The rows are first made as views, and then copied together.
  Status operator()(std::span<const RowId> positions, Rows* out) const {
    std::set<const File*> files;
    Rows views;
    Status status = MakeViews(positions, &files, &views);
    Gatherer gatherer;
    for (const Chunk& chunk : views.chunks()) {
      for (int64_t row = 0; row < chunk.size(); ++row) gatherer.Add(chunk, row);
    }
    Rows copies = gatherer.Finish();
    SetOrigins({index_}, &copies);
    for (const File* file : files) RT_TRY(file->CheckUnchanged());
    out->Append(std::move(copies));
    return status;
  }

  const Result<BatchImporter>& importer(size_t stream) const { return importers_[stream]; }

 private:
  Status MakeViews(std::span<const RowId> positions, std::set<const File*>* files,
                   Rows* out) const {
    constexpr int64_t kMostRowsOfRun = 1024;
    const Array<RowId> ids = Array<RowId>::CopyOf(positions);
    OutputMeter meter(out);
    for (int64_t done = 0; done < ids.size();) {
      RT_TRY(meter.CheckBudget());
      const int64_t first = index_->StoredRow(ids[done].row);
      const size_t batch = index_->FindBatch(first);
      const int64_t most =
          std::min({ids.size() - done, index_->starts_[batch + 1] - first, kMostRowsOfRun});
      int64_t count = 1;
      while (count < most && index_->StoredRow(ids[done + count].row) == first + count) ++count;
      // The offsets in a file that was rewritten could lead anywhere.
      const FilePtr& file = index_->streams_[index_->batches_[batch].stream].file;
      if (file && files->insert(file.get()).second) RT_TRY(file->CheckUnchanged());
      RT_TRY(AddRun(batch, first, ids.Slice(done, count), out));
      done += count;
    }
    return {};
  }

  Status AddRun(size_t number, int64_t first, const Array<RowId>& ids, Rows* out) const {
    const Batch& batch = index_->batches_[number];
    const Stream& stream = index_->streams_[batch.stream];
    if (!stream.schema) return AddGap(stream.gap, input_->on_error, ids, out);
    const Result<BatchImporter>& importer = importers_[batch.stream];
    RT_TRY(importer.status().At(stream.name));
    const auto import = [&](const Array<RowId>& left, Rows* made) {
      const int64_t row = first + (left.data() - ids.data());  // It is a slice of `ids`.
      const int64_t before = made->size();
      Status status = importer->Import(batch.arrays, batch.offset + row - index_->starts_[number],
                                       left, true, input_->fills, made);
      if (status.ok()) return status;
      return status.At(RowOfPart(stream.name, row + made->size() - before - stream.name_start));
    };
    if (!input_->on_error) return import(ids, out);
    const auto import_rest = [&](Rows left, Rows* made) {
      return import(left.chunks()[0].ids, made);
    };
    return RunSkipping(input_->on_error, Rows(Chunk{{}, ids}), import_rest, out);
  }

  std::shared_ptr<const ArrowIndex> index_;
  std::shared_ptr<const ArrowInput> input_;
  std::vector<Result<BatchImporter>> importers_;  // One for each stream.
};

// Copies from the batches themselves where they hold plain lists of the column's dtype. The rows of
// any other batch, such as one with nulls, are fetched one by one.
class ArrowIndex::Lists : public StoredColumn {
 public:
  Lists(std::shared_ptr<const ArrowIndex> index, std::shared_ptr<const ArrowInput> input)
      : index_(std::move(index)),
        name_(input->columns.names()[0]),
        dtype_(input->columns.schema().columns[0]->dtype),
        fetch_(index_, std::move(input)),
        touched_(FilesOfStreams(*index_)) {
    for (const Batch& batch : index_->batches_) plain_.push_back(AsPlain(batch));
  }

  DType dtype() const override { return dtype_; }
  Origins origins() const override { return {index_}; }

  int64_t Length(int64_t row) const override {
    const auto [batch, number] = Find(row);
    if (plain_[batch]) return std::max<int64_t>(plain_[batch]->lists.ItemsAt(number).size(), 0);
    const Result<Column> fetched = FetchRow(row);
    return fetched.ok() ? fetched->elements(0) : 0;
  }

  int64_t TotalLength() const override {
    int64_t total = 0;
    for (int64_t row = 0; row < index_->size();) {
      const auto [batch, number] = Find(row);
      if (index_->selection_ || !plain_[batch]) {
        total += Length(row++);
        continue;
      }
      const arrow::ArrayView lists = plain_[batch]->lists;
      const int64_t rows = index_->batches_[batch].rows;
      total += lists.ItemsAt(number + rows - 1).end - lists.ItemsAt(number).first;
      row += rows;
    }
    return total;
  }

  Status Read(int64_t row, int64_t first, int64_t count, ColumnBuilder* out) const override {
    const auto [batch, number] = Find(row);
    if (const std::optional<Plain>& plain = plain_[batch]) {
      // The offsets in a file that was rewritten could lead anywhere.
      const auto start = static_cast<uint64_t>(plain->lists.ItemsAt(number).first) + first;
      if (count <= plain->count && std::cmp_less_equal(start, plain->count - count)) {
        const size_t width = ItemSize(dtype_);
        CopyBytes({plain->values + (start * width), count * width}, out->AddNumbers(count));
        touched_.Touch(index_->batches_[batch].stream);
        return {};
      }
    }
    RT_ASSIGN(const Column fetched, FetchRow(row));
    if (first + count > fetched.elements(0)) return BadRow(row, "has changed: build it again");
    out->AddElements(fetched, fetched.start(0) + first, count);
    return {};
  }

  Status CheckUnchanged() const override { return touched_.CheckUnchanged(); }

 private:
  struct Plain {
    arrow::ArrayView lists;
    const char* values;
    int64_t count;  // Of the values.
  };

  static Files FilesOfStreams(const ArrowIndex& index) {
    Files files;
    for (const Stream& stream : index.streams_) files.push_back(stream.file);
    return files;
  }

  std::optional<Plain> AsPlain(const Batch& batch) const {
    using Kind = arrow::Layout::Kind;
    const Result<BatchImporter>& importer = fetch_.importer(batch.stream);
    if (!importer.ok() || !importer->field(0)) return std::nullopt;
    const arrow::Field& field = *importer->field(0);
    const arrow::CArray& array = **batch.arrays[field.top_index];
    const arrow::ArrayView lists(field.layout, array);
    if (lists.kind() != Kind::kList && lists.kind() != Kind::kFixedList) return std::nullopt;
    const arrow::ArrayView values = lists.child();
    if (values.kind() != Kind::kNumbers || field.type.dtype != dtype_ ||
        field.type.shape.size() != 1 || lists.validity() != nullptr ||
        values.validity() != nullptr) {
      return std::nullopt;
    }
    return Plain{lists, values.buffer(1) + (values.offset() * ItemSize(dtype_)),
                 array.children[0]->length};
  }

  // Returns the row's batch, and its number in the arrays of that batch.
  std::pair<size_t, int64_t> Find(int64_t row) const {
    const int64_t stored = index_->StoredRow(row);
    const size_t batch = index_->FindBatch(stored);
    return {batch, index_->batches_[batch].offset + stored - index_->starts_[batch]};
  }

  Result<Column> FetchRow(int64_t row) const {
    const RowId id{row, 0};
    Rows rows;
    RT_TRY(fetch_({&id, 1}, &rows));
    Column column = rows.chunks()[0].columns[0];
    if (column.IsNull(0)) return BadRow(row, "is null: give the reader a fill_null, or filter it");
    if (column.dtype() != dtype_) return BadRow(row, "is not a list of numbers: filter it out");
    return column;
  }

  Status BadRow(int64_t row, std::string_view fault) const {
    const int64_t stored = index_->StoredRow(row);
    const Stream& stream = index_->streams_[index_->batches_[index_->FindBatch(stored)].stream];
    return Status::DataError("column ", ColumnName{name_}, " ", fault)
        .At(RowOfPart(stream.name, stored - stream.name_start));
  }

  std::shared_ptr<const ArrowIndex> index_;
  std::string name_;
  DType dtype_;
  Fetch fetch_;
  TouchedFiles touched_;
  std::vector<std::optional<Plain>> plain_;  // One for each batch.
};

Result<std::shared_ptr<const ArrowIndex>> ArrowIndex::Load(const ArrowInput& input) {
  const ArrowTable& table = *input.table;
  auto index = std::make_shared<ArrowIndex>();
  index->selection_ = table.traits().selection;
  RT_ASSIGN(const Files files, table.FindFiles());
  RT_ASSIGN(const ArrowTable::Parts parts, table.Open(input.columns.TopNames(), Purpose::kDeliver));
  std::unordered_map<std::string_view, FilePtr> by_path;
  for (const FilePtr& file : files) by_path[file->path()] = file;

  Message name = table.name();
  int64_t name_start = 0;
  while (true) {
    RT_TRY(CheckInterrupt());
    Result<ArrowTable::Part> part = parts->Next();
    RT_TRY(part.status().At(table.name()));
    if (!part->stream && part->gap.rows == 0) break;
    if (part->name) {
      name = *part->name;
      name_start = index->stored();
    }
    const auto file = by_path.find(name.file.value_or(""));
    Stream& stream = index->streams_.emplace_back(
        Stream{name, name_start, file == by_path.end() ? nullptr : file->second, {}, part->gap});
    if (!part->stream) {
      index->Add({.rows = part->gap.rows});
      continue;
    }
    RT_ASSIGN(stream.schema, SchemaOfStream(part->stream.get()));
    for (bool more = true; more;) {
      Result<std::optional<ArrowBatch>> batch = NextBatch(part->stream.get());
      RT_TRY(batch.status().At(name));
      more = batch->has_value();
      if (more) index->Add(std::move(**batch));
    }
  }

  const auto outside = [&](int64_t row) { return row < 0 || row >= index->stored(); };
  if (index->selection_ && std::ranges::any_of(*index->selection_, outside)) {
    return Status::DataError(table.name(),
                             ": it selects rows that its table lacks: build it again");
  }
  return std::shared_ptr<const ArrowIndex>(std::move(index));
}

void ArrowIndex::Add(ArrowBatch batch) {
  if (batch.rows == 0) return;
  starts_.push_back(stored() + batch.rows);
  batches_.push_back({std::move(batch), streams_.size() - 1});
}

size_t ArrowIndex::FindBatch(int64_t stored_row) const {
  return std::ranges::upper_bound(starts_, stored_row) - starts_.begin() - 1;
}

Location ArrowIndex::Locate(const RecordRef& ref) const {
  const int64_t row = StoredRow(ref.row);
  const Stream& stream = streams_[batches_[FindBatch(row)].stream];
  return {.file = stream.name.file, .record = stream.name.file ? row - stream.name_start : ref.row};
}

Fetcher ArrowIndex::OpenFetcher(std::shared_ptr<const ArrowInput> input) const {
  return [fetch = std::make_shared<const Fetch>(shared_from_this(), std::move(input))](
             std::span<const RowId> positions, Rows* out) { return (*fetch)(positions, out); };
}

StoredColumnPtr ArrowIndex::OpenColumn(std::shared_ptr<const ArrowInput> input) const {
  return std::make_shared<Lists>(shared_from_this(), std::move(input));
}

}  // namespace rowtree
