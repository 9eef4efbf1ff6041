#include "rowtree/formats/arrow/import.h"

#include <charconv>
#include <cmath>

#include "rowtree/data/cast.h"
#include "rowtree/data/column_builder.h"
#include "rowtree/data/convert.h"

namespace rowtree::arrow {
namespace {

using Kind = Storage::Kind;

const char* BufferOf(const CArray& array, int64_t buffer) {
  return static_cast<const char*>(array.buffers[buffer]);
}

bool BitAt(const char* bits, int64_t i) { return ((bits[i / 8] >> (i % 8)) & 1) != 0; }

int64_t IntegerAt(const char* integers, int64_t width, int64_t i) {
  return width == 4 ? Load<int32_t>(integers + (i * 4)) : Load<int64_t>(integers + (i * 8));
}

bool MayHaveNulls(const CArray& array) {
  return array.null_count != 0 && array.n_buffers > 0 && array.buffers[0] != nullptr;
}

bool IsNullAt(const CArray& array, int64_t i) {
  return MayHaveNulls(array) && !BitAt(BufferOf(array, 0), array.offset + i);
}

// A little-endian integer in two's complement, over ten to the `scale`.
Status ConvertDecimal(std::string_view bytes, int scale, char* out) {
  constexpr int64_t kPastExact = 1'000'000'000'000'000;  // A float64 holds any 15 digits.
  const char sign = (bytes.back() & 0x80) == 0 ? '\0' : '\xff';
  __int128 digits = sign == '\0' ? 0 : -1;
  const std::string_view low = bytes.substr(0, sizeof digits);
  CopyBytes(low, reinterpret_cast<char*>(&digits));
  const bool whole = bytes.find_first_not_of(sign, low.size()) == std::string_view::npos &&
                     (digits < 0) == (sign != '\0');
  if (scale == 0) {
    Store(out, static_cast<int64_t>(digits));
    if (whole && digits == static_cast<int64_t>(digits)) return {};
    return Status::DataError("the decimal does not fit in int64: cast it to text or to a float");
  }
  for (; digits != 0 && digits % 10 == 0; digits /= 10) --scale;
  const std::string text = Cat(static_cast<int64_t>(digits), "e", -scale);
  double number = 0;
  if (!whole || digits >= kPastExact || digits <= -kPastExact ||
      std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) {
    return Status::DataError("the decimal has more digits than float64 holds: cast it to text, or ",
                             "to a float to round it");
  }
  Store(out, number);
  return {};
}

// The values at the bottom of a field.
class Values {
 public:
  Values(const Field& field, const CArray& array)
      : field_(field),
        storage_(field.storage),
        array_(array),
        data_(storage_.indices ? *array.dictionary : array) {}

  bool may_have_nulls() const {
    return storage_.kind == Kind::kNull || storage_.cells || MayHaveNulls(array_) ||
           MayHaveNulls(data_);
  }

  bool IsNull(int64_t i) const {
    if (storage_.kind == Kind::kNull || IsNullAt(array_, i)) return true;
    if (storage_.cells) return IsNullCell(TextAt(data_.offset + i));
    if (!storage_.indices || !MayHaveNulls(data_)) return false;
    const int64_t index = IndexAt(i);
    return index >= 0 && IsNullAt(data_, index);
  }

  // Null unless they are stored as a column's are.
  const char* Address(int64_t i) const {
    if (storage_.kind != Kind::kNumbers || storage_.indices) return nullptr;
    return BufferOf(data_, 1) + ((data_.offset + i) * ItemSize(field_.type.dtype));
  }

  // None of them is null.
  Status Add(int64_t first, int64_t end, ColumnBuilder* out) const {
    if (first == end) return {};
    if (!storage_.indices) return AddStored(data_.offset + first, data_.offset + end, out);
    for (int64_t i = first; i < end; ++i) {
      const int64_t index = IndexAt(i);
      if (index < 0) return Status::DataError("an index is outside its dictionary");
      RT_TRY(AddStored(data_.offset + index, data_.offset + index + 1, out));
    }
    return {};
  }

 private:
  // Negative if it is out of range.
  int64_t IndexAt(int64_t i) const {
    const int64_t width = ItemSize(*storage_.indices);
    int64_t index = 0;
    std::memcpy(&index, BufferOf(array_, 1) + ((array_.offset + i) * width), width);
    return index < data_.length ? index : -1;
  }

  std::string_view TextAt(int64_t i) const {
    const char* const stored = BufferOf(data_, 1);
    const int64_t width = storage_.width;
    if (storage_.kind == Kind::kFixedText)
      return {stored + (i * width), stored + ((i + 1) * width)};
    if (storage_.kind == Kind::kText) {
      const char* const text = BufferOf(data_, 2);
      return {text + IntegerAt(stored, width, i), text + IntegerAt(stored, width, i + 1)};
    }
    // A view is a length and then 12 bytes: the text, or else its start, its buffer and its offset.
    const char* const view = stored + (i * 16);
    const size_t size = Load<uint32_t>(view);
    if (size <= 12) return {view + 4, size};
    return {BufferOf(data_, 2 + Load<int32_t>(view + 8)) + Load<int32_t>(view + 12), size};
  }

  Status AddTexts(int64_t first, int64_t end, ColumnBuilder* out) const {
    if (storage_.kind == Kind::kText && out->ByteSize() == 0 && !storage_.indices) {
      const char* const offsets = BufferOf(data_, 1);
      out->ReserveBytes(IntegerAt(offsets, storage_.width, end) -
                        IntegerAt(offsets, storage_.width, first));
    }
    for (int64_t i = first; i < end; ++i) {
      const std::string_view text = TextAt(i);
      if (out->dtype() == DType::kStr && FindInvalidUtf8(text) != std::string_view::npos) {
        return Status::DataError(Quote(text.substr(0, 60)), " is not UTF-8: if it comes from a ",
                                 "text file, pass that file's ", Argument{"encoding"});
      }
      out->AddText(text);
    }
    return {};
  }

  Status AddStored(int64_t first, int64_t end, ColumnBuilder* out) const {
    if (IsText(out->dtype())) return AddTexts(first, end, out);
    const char* const stored = BufferOf(data_, 1);
    const int64_t size = ItemSize(out->dtype());
    const int64_t width = storage_.width;
    char* to = out->AddNumbers(end - first);
    if (storage_.kind == Kind::kNumbers) {
      CopyBytes({stored + (first * size), stored + (end * size)}, to);
      return {};
    }
    for (int64_t i = first; i < end; ++i, to += size) {
      if (storage_.cells) {
        RT_TRY(ParseCell(TextAt(i), *storage_.cells, field_.name, to));
      } else if (storage_.kind == Kind::kBits) {
        *to = BitAt(stored, i) ? 1 : 0;
      } else if (storage_.kind == Kind::kDecimals) {
        RT_TRY(
            ConvertDecimal({stored + (i * width), stored + ((i + 1) * width)}, storage_.scale, to));
      } else {
        const int64_t count = IntegerAt(stored, width, i);
        if (count % storage_.divisor != 0) {
          return Status::DataError("the time is too fine for ", out->dtype(), ": cast the column");
        }
        Store(to, count / storage_.divisor);
      }
    }
    return {};
  }

  const Field& field_;
  const Storage& storage_;
  const CArray& array_;
  const CArray& data_;  // The dictionary, or else the array.
};

// The array at each step of the path, and then that of the values.
std::vector<const CArray*> ArraysOf(const Field& field, const CArray& top) {
  std::vector<const CArray*> arrays = {&top};
  for (const Step& step : field.path) {
    arrays.push_back(arrays.back()->children[step.kind == Step::Kind::kStruct ? step.number : 0]);
  }
  return arrays;
}

class Importer {
 public:
  struct Range {
    int64_t first;
    int64_t end;
  };

  Importer(const Field& field, const ValueType& type, const CArray& top)
      : field_(field),
        type_(type),
        arrays_(ArraysOf(field, top)),
        values_(field, *arrays_.back()),
        bottom_(field.path.size()),
        may_have_nulls_(values_.may_have_nulls()) {
    while (bottom_ > 0 && field.path[bottom_ - 1].kind == Step::Kind::kStruct) {
      --bottom_;
      shift_ += arrays_[bottom_]->offset;
      may_have_nulls_ |= MayHaveNulls(*arrays_[bottom_]);
    }
  }

  const Shape& shape() const { return shape_; }

  enum class Found : uint8_t { kValues, kNullRow, kNullWithin, kUneven, kOtherLength };

  // Turns a range of rows into that of their values, if all have one shape, and notes that shape.
  Found Locate(Range* range) {
    shape_ = type_.shape;
    size_t axis = 0;
    for (size_t level = 0; level < bottom_; ++level) {
      const CArray& array = *arrays_[level];
      for (int64_t i = range->first; MayHaveNulls(array) && i < range->end; ++i) {
        if (IsNullAt(array, i)) return axis == 0 ? Found::kNullRow : Found::kNullWithin;
      }
      *range = {range->first + array.offset, range->end + array.offset};
      if (field_.path[level].kind == Step::Kind::kStruct) continue;
      const Found found = EnterLists(field_.path[level], array, range, &shape_[axis++]);
      if (found != Found::kValues) return found;
    }
    // A field of nothing but nulls does not show its rank.
    if (axis < shape_.size() && range->first < range->end) {
      return axis == 0 ? Found::kNullRow : Found::kNullWithin;
    }
    std::ranges::replace(shape_, kVaries, 0);
    return Found::kValues;
  }

  // Null unless the values can be used as they lie.
  const char* AddressOf(Range range) const {
    return range.first < range.end && FindNull(range) == range.end
               ? values_.Address(range.first + shift_)
               : nullptr;
  }

  Status AddValues(Range range, ColumnBuilder* out) const {
    while (true) {
      const int64_t null = FindNull(range);
      RT_TRY(values_.Add(range.first + shift_, null + shift_, out));
      if (null == range.end) return {};
      AddNull(out);
      range.first = null + 1;
    }
  }

  Status AddRow(int64_t row, ColumnBuilder* out) {
    Range range{row, row + 1};
    switch (Locate(&range)) {
      case Found::kValues:
        RT_TRY(AddValues(range, out));
        out->EndRows(shape_);
        return {};
      case Found::kNullRow:
        out->AddNullRow();
        return {};
      case Found::kNullWithin:
        return Status::DataError("a list within it is null: leave the column out with ",
                                 Argument{"columns"});
      case Found::kUneven:
        return Status::DataError("its lists differ in length, so they make no array: pad them, or ",
                                 "leave the column out with ", Argument{"columns"});
      default:
        return Status::DataError("its shape is not ", ShapeText(type_.shape),
                                 ", as at the start: read this file by itself");
    }
  }

 private:
  static Found EnterLists(const Step& step, const CArray& array, Range* range, int64_t* length) {
    if (range->first == range->end) {
      *range = {0, 0};
      return Found::kValues;
    }
    int64_t found = step.number;
    if (step.kind == Step::Kind::kFixedList) {
      *range = {range->first * found, range->end * found};
    } else {
      const auto offset = [&](int64_t i) {
        return IntegerAt(BufferOf(array, 1), step.kind == Step::Kind::kList ? 4 : 8, i);
      };
      found = offset(range->first + 1) - offset(range->first);
      for (int64_t i = range->first + 1; i < range->end; ++i) {
        if (offset(i + 1) - offset(i) != found) return Found::kUneven;
      }
      *range = {offset(range->first), offset(range->end)};
    }
    const int64_t declared = std::exchange(*length, found);
    return declared == kVaries || declared == found ? Found::kValues : Found::kOtherLength;
  }

  // A value is null also if a struct around it is.
  bool IsNull(int64_t i) const {
    for (size_t level = bottom_; level < field_.path.size(); ++level) {
      if (IsNullAt(*arrays_[level], i)) return true;
      i += arrays_[level]->offset;
    }
    return values_.IsNull(i);
  }

  int64_t FindNull(Range range) const {
    if (!may_have_nulls_) return range.end;
    while (range.first < range.end && !IsNull(range.first)) ++range.first;
    return range.first;
  }

  void AddNull(ColumnBuilder* out) const {
    if (field_.storage.null_is_nat) return Store(out->AddNumbers(1), kNotATime);
    out->AddNull();
  }

  const Field& field_;
  const ValueType& type_;
  std::vector<const CArray*> arrays_;
  Values values_;
  size_t bottom_;      // The steps from here on are structs, with one value each.
  int64_t shift_ = 0;  // The sum of their offsets.
  bool may_have_nulls_;
  Shape shape_;
};

}  // namespace

bool CanHold(const Field& field, const ValueType& type) {
  const size_t rank = field.type.shape.size();
  if (field.storage.kind == Kind::kNull) return rank <= type.shape.size();
  return field.type.dtype == type.dtype && rank == type.shape.size();
}

Status ImportColumn(const Field& field, const ValueType& type,
                    const std::shared_ptr<Owned<CArray>>& array, bool share, int64_t first,
                    int64_t rows, Column* out) {
  const DType dtype = type.dtype;
  Importer importer(field, type, **array);

  // Rows of one shape are read all at once.
  if (Importer::Range range{first, first + rows};
      importer.Locate(&range) == Importer::Found::kValues) {
    if (const char* address = share ? importer.AddressOf(range) : nullptr) {
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
      const std::shared_ptr<char> data(array, const_cast<char*>(address));
      *out = Column(dtype, rows, importer.shape(),
                    {data, (range.end - range.first) * ItemSize(dtype)});
      return {};
    }
    if (ColumnBuilder all(dtype, importer.shape().size()); importer.AddValues(range, &all).ok()) {
      all.EndRows(importer.shape(), rows);
      *out = std::move(all).Finish();
      return {};
    }
  }

  ColumnBuilder builder(dtype, type.shape.size());
  Status status;
  for (int64_t row = 0; row < rows && status.ok(); ++row)
    status = importer.AddRow(first + row, &builder);
  *out = std::move(builder).Finish();
  return status;
}

}  // namespace rowtree::arrow
