#include "rowtree/data/widen.h"

#include "rowtree/data/cast.h"
#include "rowtree/data/column_builder.h"

namespace rowtree {
namespace {

bool IsUnsignedDType(DType dtype) { return IsInteger(dtype) && dtype >= DType::kUInt8; }

bool AreTimesOfOneKind(DType a, DType b) {
  return IsTime(a) && IsTime(b) && (a >= DType::kTimedeltaS) == (b >= DType::kTimedeltaS);
}

int64_t NanosecondsIn(DType time) {
  constexpr std::array<int64_t, 5> kUnits = {86'400'000'000'000, 1'000'000'000, 1'000'000, 1000, 1};
  const DType finest = time >= DType::kTimedeltaS ? DType::kTimedeltaNs : DType::kDatetimeNs;
  return kUnits[kUnits.size() - 1 - (static_cast<size_t>(finest) - static_cast<size_t>(time))];
}

// Returns the rows up to the first that the other unit cannot count.
Column InOtherUnit(const Column& column, DType to) {
  const int64_t old_unit = NanosecondsIn(column.dtype());
  const int64_t new_unit = NanosecondsIn(to);
  ColumnBuilder builder(to, column.rank());
  for (int64_t row = 0; row < column.size(); ++row) {
    if (column.IsNull(row)) {
      builder.AddNullRow();
      continue;
    }
    for (int64_t i = column.start(row); i < column.start(row + 1); ++i) {
      if (column.IsNullElement(i)) {
        builder.AddNull();
        continue;
      }
      auto count = Load<int64_t>(column.address(i));
      if (count != kNotATime) {
        const __int128 nanoseconds = static_cast<__int128>(count) * old_unit;
        count = static_cast<int64_t>(nanoseconds / new_unit);
        if (static_cast<__int128>(count) * new_unit != nanoseconds || count == kNotATime) {
          return std::move(builder).Finish();
        }
      }
      Store(builder.AddNumbers(1), count);
    }
    builder.EndRows(column.shape(row));
  }
  return std::move(builder).Finish();
}

// Floats are compared as numbers, since zero has two signs and NaN has many forms.
bool SameValues(const Column& a, const Column& b, int64_t row) {
  if (a.bytes(row) == b.bytes(row)) return true;
  if (!IsFloat(a.dtype())) return false;
  const Column first = *CastExactly(a.Slice(row, 1), DType::kFloat64);
  const Column second = *CastExactly(b.Slice(row, 1), DType::kFloat64);
  return std::ranges::equal(first.numbers<double>(0), second.numbers<double>(0),
                            [](double x, double y) { return x == y || (x != x && y != y); });
}

}  // namespace

std::optional<DType> WiderDType(DType a, DType b) {
  if (a > b) std::swap(a, b);
  if (a == b || AreTimesOfOneKind(a, b) || (IsFloat(a) && IsFloat(b))) return b;
  if (!IsInteger(a)) return std::nullopt;
  if (IsFloat(b)) return DType::kFloat64;
  if (!IsInteger(b)) return std::nullopt;
  if (IsUnsignedDType(a) == IsUnsignedDType(b)) return b;
  for (const DType dtype : {DType::kInt16, DType::kInt32}) {
    if (dtype >= a && ItemSize(dtype) > ItemSize(b)) return dtype;
  }
  return DType::kInt64;
}

bool CanConvert(DType from, DType to) {
  return from == to || AreTimesOfOneKind(from, to) || CheckCast(from, to).ok();
}

bool ConvertExactly(const Column& column, DType to, bool may_round, Column* out) {
  if (AreTimesOfOneKind(column.dtype(), to)) {
    *out = InOtherUnit(column, to);
    return out->size() == column.size();
  }
  const bool whole = CastColumn(column, to, out).ok();
  if (may_round || IsVariable(to)) return whole;
  // A value is unchanged if it comes back. Where that cast fails, `back` ends.
  Column back;
  if (CastColumn(*out, column.dtype(), &back).ok() &&
      back.bytes(0, back.size()) == column.bytes(0, back.size())) {
    return whole;
  }
  int64_t rows = 0;
  while (rows < back.size() && SameValues(column, back, rows)) ++rows;
  *out = out->Slice(0, rows);
  return rows == column.size();
}

}  // namespace rowtree
