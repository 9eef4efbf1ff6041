#include "rowtree/formats/tokens/writer.h"

#include <deque>

#include "rowtree/base/bytes.h"
#include "rowtree/data/convert.h"
#include "rowtree/formats/shard_names.h"
#include "rowtree/formats/tokens/index.h"
#include "rowtree/io/output_file.h"

// A record is the stored dtype in one byte, and then the tokens as the .bin holds them.

namespace rowtree::tokens {
namespace {

DType StoredType(DType dtype) {
  return ItemSize(dtype) < 4 && HasCode(dtype) ? dtype : DType::kInt32;
}

Status CheckColumns(const Table<Column>& table) {
  if (table.columns.size() != 1) {
    return Status::Invalid("a token file holds one column, and the rows have ",
                           NamesText(table.names.list()), ": choose it with ",
                           PythonOrShell("project()", "--columns"), ", or save as Arrow");
  }
  const Column& column = table.columns[0];
  if (IsInteger(column.dtype()) && column.rank() == 1) return {};
  return Status::Invalid("column ", ColumnName{table.names[0]}, " is ", column.dtype(),
                         ShapeText(column.shape(0)), ", and a token file holds a list of integers ",
                         "in each row: save after the tokenizer, and before batch");
}

// The index starts with its counts, so the lengths wait in memory, at four bytes a row.
class PairWriter : public ShardWriter {
 public:
  PairWriter(OutputFile data, std::string index_path)
      : data_(std::move(data)), index_path_(std::move(index_path)) {}

  Status Append(const Column& records) override {
    for (int64_t row = 0; row < records.size(); ++row) {
      const std::string_view record = records.bytes(row);
      dtype_ = Load<DType>(record.data());
      lengths_.push_back(static_cast<int32_t>((std::ssize(record) - 1) / ItemSize(dtype_)));
      RT_TRY(data_.Append(record.substr(1)));
    }
    return {};
  }

  Status Finish(const Schema& schema) override {
    RT_TRY(OutputFile(std::move(data_)).Flush());
    // Megatron merges only files of one dtype, so an empty one must have it too.
    if (schema.columns.size() == 1 && schema.columns[0]) {
      dtype_ = StoredType(schema.columns[0]->dtype);
    }

    RT_ASSIGN(OutputFile index, OutputFile::Create(index_path_));
    const auto append = [&](auto number) {
      return index.Append({reinterpret_cast<const char*>(&number), sizeof number});
    };
    const int64_t rows = std::ssize(lengths_);
    RT_TRY(index.Append(IndexHeader{dtype_, rows, rows + 1}.Serialize()));
    for (const int32_t length : lengths_) RT_TRY(append(length));
    for (int64_t offset = 0; const int32_t length : lengths_) {
      RT_TRY(append(std::exchange(offset, offset + (length * ItemSize(dtype_)))));
    }
    for (int64_t mark = 0; mark <= rows; ++mark) RT_TRY(append(mark));
    return index.Flush();
  }

 private:
  OutputFile data_;
  std::string index_path_;
  DType dtype_ = DType::kInt32;
  std::deque<int32_t> lengths_;
};

class PairFormat : public ShardFormat {
 public:
  Status Encode(const Table<Column>& table, int64_t rows, Column* records) const override {
    ArrayBuilder<char> bytes;
    ArrayBuilder<int64_t> starts;
    starts.Append(0);
    Status status = rows > 0 ? CheckColumns(table) : Status();
    for (int64_t row = 0; row < rows && status.ok(); ++row) {
      status = AddRecord(table.columns[0], row, &bytes);
      if (status.ok()) starts.Append(bytes.size());
    }
    *records = Column(DType::kBytes, std::move(bytes).Finish(), std::move(starts).Finish());
    return status;
  }

  Result<std::unique_ptr<ShardWriter>> OpenShard(const std::string& folder, const NameList& names,
                                                 size_t shard) const override {
    RT_ASSIGN(OutputFile data, OutputFile::Create(folder + "/" + names[shard]));
    return std::make_unique<PairWriter>(std::move(data), folder + "/" + TokenIndexOf(names[shard]));
  }

 private:
  static Status AddRecord(const Column& column, int64_t row, ArrayBuilder<char>* bytes) {
    const int64_t length = column.elements(row);
    if (length > kMostTokensInRow) {
      return Status::Invalid("its ", length, " tokens are past the limit of ", kMostTokensInRow,
                             ": cut it into several rows");
    }
    const DType stored = StoredType(column.dtype());
    char* const record = bytes->Extend(1 + (length * ItemSize(stored)));
    Store(record, stored);
    if (ConvertNumbers(column.dtype(), column.bytes(row), stored, record + 1).ok()) return {};
    return Status::Invalid(
        "it has a number outside int32, too large for a token's id: save as Arrow");
  }
};

}  // namespace
}  // namespace rowtree::tokens

namespace rowtree {

std::shared_ptr<const ShardFormat> TokenFormat() { return std::make_shared<tokens::PairFormat>(); }

}  // namespace rowtree
