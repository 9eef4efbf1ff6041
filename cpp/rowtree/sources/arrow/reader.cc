#include "rowtree/sources/arrow/reader.h"

#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

Status CheckStreamCall(arrow::CStream* stream, int error) {
  if (error == 0) return {};
  const char* const text = stream->get_last_error(stream);
  const std::string message = text == nullptr ? std::generic_category().message(error) : text;
  return Status::DataError(FindInvalidUtf8(message) == std::string::npos ? message
                                                                         : Quote(message));
}

class PartLocator final : public Locator {
 public:
  explicit PartLocator(std::optional<std::string> file) : file_(std::move(file)) {}

  Location Locate(const RecordRef& ref) const override {
    return {.file = file_, .record = ref.row};
  }

 private:
  std::optional<std::string> file_;
};

}  // namespace

Result<arrow::Owned<arrow::CSchema>> SchemaOfStream(arrow::CStream* stream) {
  arrow::Owned<arrow::CSchema> schema;
  RT_TRY(CheckStreamCall(stream, stream->get_schema(stream, schema.get())));
  return schema;
}

Result<std::optional<ArrowBatch>> NextBatch(arrow::CStream* stream) {
  arrow::Owned<arrow::CArray> array;
  RT_TRY(CheckStreamCall(stream, stream->get_next(stream, array.get())));
  if (!array) return std::optional<ArrowBatch>();
  if (array->null_count > 0) return Status::DataError("whole rows are null: filter them out");
  ArrowBatch batch{{}, array->offset, array->length};
  for (arrow::CArray* child : std::span(array->children, array->n_children)) {
    batch.arrays.push_back(std::make_shared<arrow::Owned<arrow::CArray>>(child));
  }
  return std::optional(std::move(batch));
}

Message RowOfPart(const Message& part, int64_t row) {
  Message location(part, ": row ", row);
  location.record = part.record.value_or(0) + row;  // A slice starts within its file.
  return location;
}

// Every hole carries the note, since a shard may get any one of them.
Status AddGap(const ArrowTable::Gap& gap, const OnError& on_error, std::span<const RowId> ids,
              Rows* out) {
  if (!on_error) return Status::DataError(gap.why);
  Chunk hole =
      MakeHole(ids[0], {{.what = gap.why.text, .limit = on_error, .spans_rows = gap.rows > 1}});
  for (const RowId id : ids) {
    hole.ids = ConsecutiveIds(id, 1);
    out->Append(hole);
  }
  return {};
}

ArrowReader::ArrowReader(std::shared_ptr<const ArrowInput> input, Opener open, RowId first,
                         Origins origins)
    : input_(std::move(input)),
      open_(std::move(open)),
      origins_(std::move(origins)),
      next_(first),
      name_(input_->table->name()),
      named_{InMemory().lineage, 0} {}

Status ArrowReader::Next(int64_t max_rows, Rows* out) {
  for (const int64_t before = out->size(); out->size() == before;) {
    RT_TRY(Advance());
    if (ended_) break;
    RT_TRY(Pass(max_rows, out).status());
  }
  return {};
}

Status ArrowReader::Read(int64_t bytes, Piece* out) {
  const auto read = [&]() -> Status {
    while (out->bytes < bytes) {
      RT_TRY(Advance());
      if (ended_) break;
      RT_ASSIGN(const int64_t rows,
                Pass(DivideUp(bytes - out->bytes, part_.row_bytes), &out->rows));
      out->bytes += rows * part_.row_bytes;
    }
    return {};
  };
  Status status = read();
  out->count = out->rows.size();
  out->last = ended_;
  return status;
}

Status ArrowReader::Advance() {
  while (passed_ == stored_ && !ended_) {
    RT_TRY(CheckInterrupt());
    first_row_ += stored_;
    stored_ = passed_ = taken_ = 0;
    batch_ = {};
    RT_TRY(part_.stream ? TakeBatch().At(name_) : TakePart());
  }
  return {};
}

Status ArrowReader::TakePart() {
  if (!parts_) {
    RT_ASSIGN(parts_, open_());
  }
  Result<ArrowTable::Part> part = parts_->Next();
  RT_TRY(part.status().At(input_->table->name()));
  part_ = std::move(*part);
  if (part_.name) {
    name_ = *part_.name;
    if (!origins_.lineage)
      named_ = {std::make_shared<PartLocator>(name_.file), name_.record.value_or(0)};
    first_row_ = 0;
  }
  first_row_ = part_.first_row.value_or(first_row_);
  if (!part_.stream) {
    stored_ = part_.gap.rows;
    ended_ = stored_ == 0;
    return {};
  }
  const auto bind = [&]() -> Status {
    RT_ASSIGN(const auto schema, SchemaOfStream(part_.stream.get()));
    RT_ASSIGN(importer_, BatchImporter::Make(input_->columns, *schema));
    return {};
  };
  return bind().At(name_);
}

Status ArrowReader::TakeBatch() {
  RT_ASSIGN(std::optional<ArrowBatch> batch, NextBatch(part_.stream.get()));
  if (batch) {
    batch_ = std::move(*batch);
  } else {
    part_.stream = {};
  }
  // A filter may have left no batch at all.
  stored_ = part_.kept ? std::exchange(part_.stored, 0) : batch_.rows;
  return {};
}

Result<int64_t> ArrowReader::Pass(int64_t most, Rows* out) {
  constexpr int64_t kMostRowsAtOnce = 1 << 14;
  const int64_t passing = std::min({most, stored_ - passed_, kMostRowsAtOnce});
  int64_t rows = passing;
  if (part_.kept) {
    rows = std::ranges::lower_bound(*part_.kept, passed_ + passing) - part_.kept->begin() - taken_;
  }
  const Array<RowId> ids = ConsecutiveIds(next_, rows);
  if (part_.gap.rows > 0) {
    RT_TRY(AddGap(part_.gap, input_->on_error, ids, out));
  } else if (rows > 0) {
    const auto import = [&](Rows numbers, Rows* made) {
      return Import(numbers.chunks()[0].ids, made);
    };
    RT_TRY(RunSkipping(input_->on_error, Rows(Chunk{{}, ids}), import, out));
  }
  passed_ += passing;
  taken_ += rows;
  next_.row += rows;
  return passing;
}

Origins ArrowReader::OriginsOfBatch() const {
  const Origins stored = (origins_.lineage ? origins_ : named_).From(first_row_);
  return part_.kept && !stored.by_id() ? SelectedOrigins(stored, *part_.kept) : stored;
}

Status ArrowReader::Import(const Array<RowId>& ids, Rows* out) const {
  const int64_t first = taken_ + (ids[0].row - next_.row);
  const int64_t before = out->size();
  const size_t chunks = out->chunks().size();
  const Status status = importer_->Import(batch_.arrays, batch_.offset + first, ids,
                                          input_->table->traits().fresh, input_->fills, out);
  SetOrigins(OriginsOfBatch().From(first), out, chunks);
  if (status.ok()) return {};
  const int64_t bad = first + (out->size() - before);
  return status.At(RowOfPart(name_, first_row_ + (part_.kept ? (*part_.kept)[bad] : bad)));
}

}  // namespace rowtree
