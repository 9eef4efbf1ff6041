#include "rowtree/formats/arrow/writer.h"

#include "rowtree/data/column_builder.h"
#include "rowtree/formats/arrow/export.h"
#include "rowtree/threads/interrupt.h"

// A record lasts only until its file is known. For each column it holds a ValueHeader and, unless
// the value is null, the i64 lengths of its shape, perhaps a flag for each null element, and then
// the numbers, or each text or object after its i64 size.

namespace rowtree::arrow {
namespace {

struct ValueHeader {
  DType dtype;
  uint8_t rank : 6;
  bool is_null : 1;
  bool has_flags : 1;
};

void AddInteger(int64_t number, ArrayBuilder<char>* record) {
  Store(record->Extend(sizeof number), number);
}

void AddValue(const Column& column, int64_t row, ArrayBuilder<char>* record) {
  const ValueHeader header{column.dtype(), static_cast<uint8_t>(column.rank()), column.IsNull(row),
                           column.rank() > 0 && column.null_elements().size() > 0};
  Store(record->Extend(sizeof header), header);
  if (header.is_null) return;
  for (const int64_t length : column.shape(row)) AddInteger(length, record);
  if (header.has_flags) {
    record->Append(std::span(&column.null_elements()[column.start(row)], column.elements(row)));
  }
  if (!IsVariable(column.dtype())) return record->Append(column.bytes(row));
  for (int64_t i = column.start(row); i < column.start(row + 1); ++i) {
    AddInteger(std::ssize(column.element(i)), record);
    record->Append(column.element(i));
  }
}

template <typename T>
T Take(const char** at) {
  return Load<T>(std::exchange(*at, *at + sizeof(T)));
}

std::string_view TakeBytes(const char** at, int64_t size) {
  return {std::exchange(*at, *at + size), static_cast<size_t>(size)};
}

// An empty list does not tell the length of the lists that it would hold.
Status CheckRecoverable(ShapeView shape, const ObjectType* type) {
  bool empty = false;
  for (size_t axis = 0; axis < shape.size() && type->kind == ObjectType::Kind::kList; ++axis) {
    if (empty && shape[axis] != 0 && type->length == kVaries) {
      return Status::Invalid("lists cannot tell the shape ", ShapeText(shape),
                             " where its later lengths vary: reshape it, or save as MindRecord");
    }
    empty |= shape[axis] == 0;
    type = type->children.data();
  }
  return {};
}

// Collects the values of one column from records.
class ValueCollector {
 public:
  explicit ValueCollector(const ObjectType& type) : type_(&type), array_(type) {}

  // Adds the value at `*at`, and moves past it.
  Status Add(const char** at) {
    const auto header = Take<ValueHeader>(at);
    if (header.is_null) {
      run_.AddNullRow();
      return {};
    }
    if (header.dtype != run_.dtype() || header.rank != run_.rank()) {
      array_.AddRows(std::exchange(run_, ColumnBuilder(header.dtype, header.rank)).Finish());
    }
    shape_.resize(header.rank);
    for (int64_t& length : shape_) length = Take<int64_t>(at);
    const int64_t count = NumElements(shape_);
    const std::string_view flags = TakeBytes(at, header.has_flags ? count : 0);
    for (int64_t done = 0; done < count; ++done) {
      const auto null = static_cast<int64_t>(std::min<size_t>(flags.find('\1', done), count));
      AddElements(null - done, at);
      if ((done = null) == count) break;
      TakeBytes(at, IsVariable(header.dtype) ? Take<int64_t>(at) : ItemSize(header.dtype));
      run_.AddNull();
    }
    run_.EndRows(shape_);
    return count > 0 ? Status() : CheckRecoverable(shape_, type_);
  }

  ArrayExporter Finish() && {
    array_.AddRows(std::move(run_).Finish());
    return std::move(array_);
  }

 private:
  void AddElements(int64_t count, const char** at) {
    if (IsVariable(run_.dtype())) {
      for (int64_t i = 0; i < count; ++i) run_.AddText(TakeBytes(at, Take<int64_t>(at)));
    } else if (count > 0) {
      CopyBytes(TakeBytes(at, count * ItemSize(run_.dtype())), run_.AddNumbers(count));
    }
  }

  const ObjectType* type_;
  ArrayExporter array_;
  ColumnBuilder run_{DType::kObject, 0};  // The latest values, which have one dtype and rank.
  Shape shape_;
};

class Writer : public ShardWriter {
 public:
  Writer(SinkOpener open, std::string path, int64_t batch_bytes)
      : open_(std::move(open)), path_(std::move(path)), batch_bytes_(batch_bytes) {}

  Status Begin(const Schema& schema) override {
    type_ = RowTypeOf(schema);
    RT_ASSIGN(Owned<CSchema> exported, ExportSchema(type_));
    RT_ASSIGN(sink_, open_(path_, std::move(exported)));
    return {};
  }

  Status Append(const Column& records) override {
    for (int64_t row = 0; row < records.size(); ++row) {
      RT_TRY(AddRow(records.bytes(row)));
      if (bytes_ >= batch_bytes_) RT_TRY(Flush());
    }
    return {};
  }

  Status Finish(const Schema& /*schema*/) override {
    RT_TRY(Flush());
    return sink_->Close();
  }

 private:
  Status AddRow(std::string_view record) {
    const char* at = std::to_address(record.begin());
    for (size_t index = 0; index < type_.columns.size(); ++index) {
      if (rows_ == 0) collectors_.emplace_back(type_.columns[index]);
      const Status status = collectors_[index].Add(&at);
      if (!status.ok()) return status.At("column ", ColumnName{type_.names[index]});
    }
    ++rows_;
    bytes_ += std::ssize(record);
    return {};
  }

  Status Flush() {
    if (rows_ == 0) return {};
    RT_TRY(CheckInterrupt());
    std::vector<ArrayExporter> columns;
    for (ValueCollector& collector : std::exchange(collectors_, {})) {
      columns.push_back(std::move(collector).Finish());
    }
    bytes_ = 0;
    RT_ASSIGN(Owned<CSchema> schema, ExportSchema(type_));
    RT_ASSIGN(Owned<CArray> batch,
              ExportBatch(type_.names, std::move(columns), std::exchange(rows_, 0)));
    return sink_->Write(std::move(schema), std::move(batch));
  }

  SinkOpener open_;
  std::string path_;
  int64_t batch_bytes_;
  RowType type_;
  std::unique_ptr<Sink> sink_;

  std::vector<ValueCollector> collectors_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

class Format : public ShardFormat {
 public:
  Format(SinkOpener open, int64_t batch_bytes)
      : open_(std::move(open)), batch_bytes_(batch_bytes) {}

  Keeps keeps() const override { return Keeps::kTyped; }

  Status Encode(const Table<Column>& table, int64_t rows, Column* records) const override {
    ColumnBuilder builder(DType::kBytes, 0);
    ArrayBuilder<char> record;
    for (int64_t row = 0; row < rows; ++row) {
      record.Extend(-record.size());
      for (const Column& column : table.columns) AddValue(column, row, &record);
      builder.AddText({record.data(), static_cast<size_t>(record.size())});
    }
    builder.EndRows({}, rows);
    *records = std::move(builder).Finish();
    return {};
  }

  Result<std::unique_ptr<ShardWriter>> OpenShard(const std::string& folder, const NameList& names,
                                                 size_t shard) const override {
    return std::make_unique<Writer>(open_, folder + "/" + names[shard], batch_bytes_);
  }

 private:
  SinkOpener open_;
  int64_t batch_bytes_;
};

}  // namespace

std::shared_ptr<const ShardFormat> SinkFormat(SinkOpener open, int64_t batch_bytes) {
  return std::make_shared<Format>(std::move(open), batch_bytes);
}

}  // namespace rowtree::arrow
