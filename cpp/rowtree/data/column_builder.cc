#include "rowtree/data/column_builder.h"

#include <limits>

#include "rowtree/data/object.h"

namespace rowtree {
namespace {

void PadWithZeros(int64_t size, ArrayBuilder<char>* flags) {
  const int64_t missing = std::max<int64_t>(size - flags->size(), 0);
  std::fill_n(flags->Extend(missing), missing, 0);
}

// Puts `count` of the `source` flags at position `to` of `flags`, unless none is set.
void CopyFlags(const Array<char>& source, int64_t first, int64_t count, int64_t to,
               ArrayBuilder<char>* flags) {
  if (source.size() == 0 || std::memchr(&source[first], 1, count) == nullptr) return;
  PadWithZeros(to, flags);
  flags->Append(std::span(&source[first], count));
}

Array<char> FinishFlags(ArrayBuilder<char> flags, int64_t size) {
  if (flags.size() == 0) return {};
  PadWithZeros(size, &flags);
  return std::move(flags).Finish();
}

}  // namespace

ColumnBuilder::ColumnBuilder(DType dtype, size_t rank) : dtype_(dtype), shape_(rank) {
  if (IsVariable(dtype)) text_starts_.Append(0);
}

std::string_view ColumnBuilder::AddTexts(std::span<const std::string_view> texts) {
  int64_t* ends = text_starts_.Extend(std::ssize(texts));
  int64_t end = data_.size();
  for (const std::string_view text : texts) *ends++ = end += std::ssize(text);
  char* const copy = data_.Extend(end - data_.size());
  char* next = copy;
  for (const std::string_view text : texts) next = CopyBytes(text, next);
  return {copy, next};
}

void ColumnBuilder::AddElements(const Column& from, int64_t first, int64_t count) {
  if (count == 0) return;  // Then `from` may be of any dtype.
  if (from.nullable()) [[unlikely]] {
    CopyFlags(from.null_elements_, first, count, CountElements(), &null_elements_);
  }
  if (IsVariable(dtype_)) {
    const int64_t shift = data_.size() - from.text_starts_[first];
    int64_t* ends = text_starts_.Extend(count);
    for (int64_t i = 0; i < count; ++i) ends[i] = from.text_starts_[first + i + 1] + shift;
  }
  data_.Append({from.address(first), from.address(first + count)});
}

void ColumnBuilder::AddBlanks(int64_t count) {
  if (IsVariable(dtype_)) {
    std::fill_n(text_starts_.Extend(count), count, data_.size());
  } else {
    std::fill_n(AddNumbers(count), count * ItemSize(dtype_), 0);
  }
}

void ColumnBuilder::AddNull() {
  PadWithZeros(CountElements(), &null_elements_);
  null_elements_.Append(1);
  if (dtype_ == DType::kFloat16) {
    Store(AddNumbers(1), uint16_t{0x7e00});
  } else if (dtype_ == DType::kFloat32) {
    Store(AddNumbers(1), std::numeric_limits<float>::quiet_NaN());
  } else if (dtype_ == DType::kFloat64) {
    Store(AddNumbers(1), std::numeric_limits<double>::quiet_NaN());
  } else if (IsTime(dtype_)) {
    Store(AddNumbers(1), kNotATime);
  } else {
    AddBlanks(1);
  }
}

void ColumnBuilder::AddObject(std::string_view encoded) {
  if (object::View(encoded).kind() == object::Kind::kNull) return AddNull();
  AddText(encoded);
}

void ColumnBuilder::AddNullRow() {
  static constexpr std::array<int64_t, kMaxRank> kZeros = {};
  if (rank() == 0) {
    AddNull();
  } else {
    PadWithZeros(rows_, &null_arrays_);
    null_arrays_.Append(1);
  }
  EndRows(ShapeView(kZeros).first(rank()));
}

int64_t ColumnBuilder::CountElements() const {
  if (IsVariable(dtype_)) return text_starts_.size() - 1;
  return data_.size() >> std::countr_zero<uint64_t>(ItemSize(dtype_));
}

void ColumnBuilder::RecordShape(ShapeView shape, int64_t count) {
  if (rows_ == 0) {
    shape_.assign(shape.begin(), shape.end());
    return;
  }
  if (!std::exchange(ragged_, true)) {
    for (int64_t row = 0; row < rows_; ++row) row_shapes_.Append(shape_);
  }
  for (int64_t row = 0; row < count; ++row) row_shapes_.Append(shape);
}

void ColumnBuilder::AddRows(const Column& from, int64_t first, int64_t count) {
  AddElements(from, from.start(first), from.elements(first, count));
  CopyFlags(from.null_arrays_, first, count, rows_, &null_arrays_);
  if (!from.ragged()) return EndRows(from.shape(0), count);
  for (int64_t row = first; row < first + count; ++row) EndRows(from.shape(row));
}

Column ColumnBuilder::Finish() && {
  Array<char> null_elements = FinishFlags(std::move(null_elements_), CountElements());
  Column column(dtype_, rows_, shape_, std::move(data_).Finish());
  if (IsVariable(dtype_)) column.text_starts_ = std::move(text_starts_).Finish();
  if (ragged_) column = column.Reshaped(rows_, rank(), std::move(row_shapes_).Finish());
  column.SetNulls(std::move(null_elements), FinishFlags(std::move(null_arrays_), rows_));
  return column;
}

Column TextScalar(DType dtype, std::string_view text) {
  ColumnBuilder builder(dtype, 0);
  builder.AddText(text);
  builder.EndRows({});
  return std::move(builder).Finish();
}

}  // namespace rowtree
