#include "rowtree/formats/json/writer.h"

#include <cmath>

#include "rowtree/data/column_builder.h"
#include "rowtree/formats/flat_shard.h"
#include "rowtree/formats/json/document.h"
#include "rowtree/formats/json/strings.h"
#include "rowtree/formats/text/number_text.h"

namespace rowtree {
namespace {

Status NoJsonFor(const auto&... what) { return Status::Unsupported("JSON cannot hold ", what...); }

// Appends values to one line. Each of its methods takes the count of lists and dicts around.
class LineWriter {
 public:
  std::string_view line() const { return line_; }

  Status WriteRow(const Table<Column>& table, int64_t row) {
    line_.assign(1, '{');
    for (size_t i = 0; i < table.columns.size(); ++i) {
      if (i > 0) line_ += ',';
      json::AppendString(table.names[i], &line_);
      line_ += ':';
      const Status status = WriteValue(table.columns[i], row, 1);
      if (status.ok()) continue;
      return Status::Unsupported("column ", ColumnName{table.names[i]}, ": ", status.details(),
                                 ": convert the column, leave it out, or save as Parquet");
    }
    line_ += "}\n";
    return {};
  }

  Status WriteValue(const Column& column, int64_t row, int depth) {
    if (column.IsNull(row)) return Put("null");
    return WriteLists(column, column.start(row), column.shape(row), depth);
  }

 private:
  Status WriteLists(const Column& column, int64_t first, ShapeView shape, int depth) {
    if (shape.empty()) return WriteElement(column, first, depth);
    RT_TRY(Open('[', depth));
    const int64_t stride = NumElements(shape.subspan(1));
    for (int64_t i = 0; i < shape[0]; ++i) {
      if (i > 0) line_ += ',';
      RT_TRY(WriteLists(column, first + (i * stride), shape.subspan(1), depth + 1));
    }
    return Put("]");
  }

  Status WriteElement(const Column& column, int64_t element, int depth) {
    const DType dtype = column.dtype();
    if (column.IsNullElement(element)) return Put("null");
    if (dtype == DType::kObject) return WriteObject(object::View(column.element(element)), depth);
    if (dtype == DType::kStr) return PutString(column.element(element));
    if (dtype == DType::kBytes || IsTime(dtype)) return NoJsonFor(dtype);
    // This widens a float32, whose own shortest digits would be read back as another number.
    number_.Clear();
    number_.AddElement(column, element);
    return WriteObject(object::View(number_.encoded()), depth);
  }

  Status WriteObject(object::View value, int depth) {
    using enum object::Kind;
    switch (value.kind()) {
      case kNull:
        return Put("null");
      case kBool:
        return Put(value.number<int64_t>() != 0 ? "true" : "false");
      case kInt:
        return PutNumber(value.number<int64_t>(), DType::kInt64);
      case kUInt:
        return PutNumber(value.number<uint64_t>(), DType::kUInt64);
      case kFloat:
        return PutFloat(value.number<double>());
      case kBigInt:
        return Put(value.payload());
      case kStr:
        return PutString(value.payload());
      case kBytes:
        return NoJsonFor("bytes");
      case kArray:
        return WriteValue(value.ToArray(), 0, depth);
      case kList:
      case kDict:
        return WriteItems(value, depth);
      default:
        return NoJsonFor("a ragged batch");
    }
  }

  Status WriteItems(object::View items, int depth) {
    const bool is_dict = items.kind() == object::Kind::kDict;
    RT_TRY(Open(is_dict ? '{' : '[', depth));
    int64_t count = 0;
    for (const object::View item : items) {
      const bool is_key = is_dict && count % 2 == 0;
      if (is_key && item.kind() != object::Kind::kStr) return NoJsonFor("a key that is not text");
      if (count++ > 0) line_ += is_dict && !is_key ? ':' : ',';
      RT_TRY(WriteObject(item, depth + 1));
    }
    return Put(is_dict ? "}" : "]");
  }

  Status Open(char bracket, int depth) {
    line_ += bracket;
    return depth < json::kMaxDepth ? Status() : NoJsonFor("over ", json::kMaxDepth, " levels");
  }

  Status PutFloat(double number) {
    if (std::isfinite(number)) return PutNumber(number, DType::kFloat64);
    return Put(std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
  }

  Status PutNumber(auto number, DType dtype) {
    AppendNumberList({reinterpret_cast<const char*>(&number), sizeof number}, dtype, &line_);
    return {};
  }

  Status PutString(std::string_view text) {
    json::AppendString(text, &line_);
    return {};
  }

  Status Put(std::string_view text) {
    line_ += text;
    return {};
  }

  std::string line_;
  object::Writer number_;
};

class JsonLines : public FlatFormat {
 public:
  Keeps keeps() const override { return Keeps::kAnything; }

  Status Encode(const Table<Column>& table, int64_t rows, Column* records) const override {
    ColumnBuilder lines(DType::kBytes, 0);
    LineWriter writer;
    Status status;
    while (lines.size() < rows && (status = writer.WriteRow(table, lines.size())).ok()) {
      if (std::ssize(writer.line()) > json::kMaxRowBytes) {
        status = Status::Invalid("its line would pass the limit of ", json::kMaxRowBytes >> 20,
                                 " MiB, and could not be read back: save as Parquet");
        break;
      }
      lines.AddText(writer.line());
      lines.EndRows({});
    }
    *records = std::move(lines).Finish();
    return status;
  }
};

}  // namespace

Result<std::string> JsonText(const Column& column, int64_t row) {
  LineWriter writer;
  const Status status = writer.WriteValue(column, row, 0);
  if (status.ok() && std::ssize(writer.line()) <= json::kMaxRowBytes)
    return std::string(writer.line());
  return Status::Unsupported(
      status.ok() ? Message("its JSON would pass the limit of ", json::kMaxRowBytes >> 20, " MiB")
                  : status.details(),
      ": convert the column, leave it out, or save as Parquet");
}

std::shared_ptr<const ShardFormat> JsonLinesFormat() { return std::make_shared<JsonLines>(); }

}  // namespace rowtree
