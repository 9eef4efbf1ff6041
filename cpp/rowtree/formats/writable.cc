#include "rowtree/formats/writable.h"

#include <array>
#include <utility>

namespace rowtree::hadoop {
namespace {

// A float is read as the integer with its bits.
template <typename T>
bool ReadFixed(std::string_view bytes, ColumnBuilder* column) {
  if (bytes.size() != sizeof(T)) return false;
  Store(column->AddNumbers(1), LoadBigEndian<T>(bytes.data()));
  return true;
}

template <typename T>
bool ReadVint(std::string_view bytes, ColumnBuilder* column) {
  Cursor cursor(bytes);
  const int64_t number = cursor.Vint();
  Store(column->AddNumbers(1), static_cast<T>(number));
  return cursor.done() && std::in_range<T>(number);
}

bool ReadBoolean(std::string_view bytes, ColumnBuilder* column) {
  if (bytes.size() != 1) return false;
  Store(column->AddNumbers(1), bytes[0] != 0);
  return true;
}

bool ReadText(std::string_view bytes, ColumnBuilder* column) {
  Cursor cursor(bytes);
  column->AddText(cursor.Text());
  return cursor.done();
}

bool ReadBytes(std::string_view bytes, ColumnBuilder* column) {
  Cursor cursor(bytes);
  column->AddText(cursor.Bytes(cursor.Fixed<int32_t>()));
  return cursor.done();
}

bool ReadSerialized(std::string_view bytes, ColumnBuilder* column) {
  column->AddText(bytes);
  return true;
}

constexpr auto kWritables = std::to_array<std::pair<std::string_view, Writable>>({
    {"Text", {DType::kStr, ReadText}},
    {"BytesWritable", {DType::kBytes, ReadBytes}},
    {"BooleanWritable", {DType::kBool, ReadBoolean}},
    {"ByteWritable", {DType::kInt8, ReadFixed<int8_t>}},
    {"ShortWritable", {DType::kInt16, ReadFixed<int16_t>}},
    {"IntWritable", {DType::kInt32, ReadFixed<int32_t>}},
    {"LongWritable", {DType::kInt64, ReadFixed<int64_t>}},
    {"VIntWritable", {DType::kInt32, ReadVint<int32_t>}},
    {"VLongWritable", {DType::kInt64, ReadVint<int64_t>}},
    {"FloatWritable", {DType::kFloat32, ReadFixed<int32_t>}},
    {"DoubleWritable", {DType::kFloat64, ReadFixed<int64_t>}},
});

}  // namespace

std::optional<Writable> FindWritable(std::string_view java_class, bool raw) {
  for (auto [name, writable] : kWritables) {
    if (java_class != Cat("org.apache.hadoop.io.", name)) continue;
    if (raw && writable.dtype == DType::kStr) writable.dtype = DType::kBytes;
    return writable;
  }
  if (raw) return Writable{DType::kBytes, ReadSerialized};
  return std::nullopt;
}

}  // namespace rowtree::hadoop
