#include "rowtree/transforms/file_value.h"

#include "rowtree/data/column_builder.h"
#include "rowtree/data/object.h"
#include "rowtree/io/file.h"

namespace rowtree {
namespace {

Result<Array<char>> ReadNamedFile(std::string_view path) {
  const auto read = [&]() -> Result<Array<char>> {
    RT_ASSIGN(const FilePtr file, FindLocalFile(std::string(path)));
    Array<char> bytes(file->size());
    RT_TRY(file->ReadAt(0, bytes));
    return bytes;
  };
  Result<Array<char>> bytes = read();
  if (bytes.ok() || bytes.status().code() != Status::Code::kIoError) return bytes;
  return Status::DataError("it has a path in place of its bytes, and ", bytes.status().details(),
                           ": put the file there, or save the dataset with its bytes");
}

class MissingBytesReader : public JointTransform {
 public:
  std::string Identify() const override { return "ReadMissingBytes()"; }

  Status InferAll(Schema* columns) const override {
    columns->columns[0] = ValueType{DType::kBytes, {}};
    return {};
  }

  Status ApplyToAll(const Draws& /*draws*/, Table<Column>* table) const override {
    Column& files = table->columns[0];
    const Column& paths = table->columns[1];
    if (!files.nullable() || paths.dtype() != DType::kStr || paths.rank() > 0) return {};
    ColumnBuilder all(DType::kBytes, 0);
    Status status;
    for (int64_t row = 0; row < files.size() && status.ok(); ++row) {
      status = AddRow(files, paths, row, &all);
    }
    files = std::move(all).Finish();
    return status;
  }

 private:
  static Status AddRow(const Column& files, const Column& paths, int64_t row, ColumnBuilder* out) {
    if (files.IsNull(row) && paths.IsNull(row)) {
      out->AddNullRow();
      return {};
    }
    RT_ASSIGN(const Array<char> file,
              files.IsNull(row) ? ReadNamedFile(paths.bytes(row)) : FileIn(files, row));
    out->AddText({file.begin(), file.end()});
    out->EndRows({});
    return {};
  }
};

}  // namespace

Status CheckHoldsFile(const ValueType& type, std::string_view what) {
  const auto& [dtype, shape, declared] = type;
  const bool is_one =
      (dtype == DType::kBytes || dtype == DType::kObject) && NumElements(shape) == 1;
  if (shape.size() <= 1 && (is_one || (dtype == DType::kUInt8 && !shape.empty()))) return {};
  return Status::Invalid(
      "Decode takes the bytes of one ", what, " file, not ", type,
      dtype == DType::kStr ? ": read the file first" : ": decode once, and before batch");
}

Result<Array<char>> FileIn(const Column& column, int64_t row) {
  const auto share = [&](std::string_view bytes) {
    return column.memory().Slice(bytes.data() - column.memory().data(), std::ssize(bytes));
  };
  if (column.dtype() != DType::kObject) return share(column.bytes(row));

  using enum object::Kind;
  const object::View value(column.bytes(row));
  if (value.kind() == kBytes) return share(value.payload());
  std::optional<std::string_view> path;
  if (value.kind() == kDict) {
    for (auto item = value.begin(); item != value.end(); ++item) {
      const std::string_view key = (*item).payload();
      const object::View field = *++item;
      if (key == "bytes" && field.kind() == kBytes) return share(field.payload());
      if (key == "path" && field.kind() == kStr) path = field.payload();
    }
  }
  if (path) return ReadNamedFile(*path);
  return Status::Invalid("Decode takes bytes, or a record with 'bytes' or a 'path', and this is ",
                         "another object: pick its bytes in a Python function");
}

TransformPtr ReadMissingBytes() { return std::make_shared<MissingBytesReader>(); }

}  // namespace rowtree
