#include "rowtree/formats/json/field_builder.h"

#include "rowtree/data/convert.h"
#include "rowtree/formats/text/number_text.h"
#include "rowtree/formats/text/time_text.h"

namespace rowtree::json {
namespace {

constexpr size_t kMostQuoted = 60;

bool IsMissing(const Token* value) { return value == nullptr || value->missing(); }

bool IsFault(const Token& value) {
  return value.kind == Kind::kBadWord || value.kind == Kind::kTooDeep;
}

// Adds the column's name to a fault in its value, and the ways around the fault.
Status InColumn(const Status& fault, std::string_view column) {
  if (fault.ok() || fault.details().argument) return fault.At("column ", ColumnName{column});
  return Status::DataError("column ", ColumnName{column}, ": ", fault.details(),
                           ": mend the line, or leave the column out with ", Argument{"columns"});
}

template <typename T>
bool StoreAs(T number, DType own, DType dtype, char* out) {
  if (own != dtype) {
    return ConvertNumbers(own, {reinterpret_cast<char*>(&number), sizeof number}, dtype, out).ok();
  }
  Store(out, number);
  return true;
}

// Writes the lists on the way along `steps`, and calls `write_leaf` for what is at its end.
Status WriteLists(Document* row, const Token* value,
                  std::span<const std::optional<std::string>> steps, const auto& write_leaf,
                  object::Writer* out) {
  if (value != nullptr && (steps.empty() || IsFault(*value))) return write_leaf(*value);
  if (value != nullptr && value->kind == Kind::kDict) {
    return WriteLists(row, row->Find(*value, *steps[0]), steps.subspan(1), write_leaf, out);
  }
  if (value == nullptr || value->kind != Kind::kList) {
    out->AddNull();
    return {};
  }
  const int64_t begun = out->Begin(object::Kind::kList);
  for (const Token* item = value->first(); item < value->end(); item = item->end()) {
    RT_TRY(WriteLists(row, item, steps.subspan(steps[0] ? 0 : 1), write_leaf, out));
  }
  out->End(begun);
  return {};
}

}  // namespace

DType DTypeOf(const Document& row, const Token& value) {
  if (value.kind == Kind::kBool) return DType::kBool;
  if (value.kind == Kind::kFloat) return DType::kFloat64;
  if (value.kind == Kind::kText) return DType::kStr;
  int64_t number = 0;
  const bool fits =
      value.kind == Kind::kInteger && ParseNumber(row.Raw(value), &number) == std::errc();
  return fits ? DType::kInt64 : DType::kObject;
}

Status CheckValue(Document* row, std::string_view column, const Token& value) {
  object::Writer unused;
  return InColumn(row->Write(value, &unused), column);
}

Status Misfit(Document* row, std::string_view column, const Token& value, std::string_view expected,
              DType wider) {
  RT_TRY(CheckValue(row, column, value));
  const auto text = [&] { return row->Raw(value).substr(0, kMostQuoted); };
  const std::string found = value.kind == Kind::kList   ? "a list"
                            : value.kind == Kind::kDict ? "a JSON object"
                            : value.kind == Kind::kText ? Quote(text())
                                                        : Cat(text());
  return Status::DataError("column ", ColumnName{column}, " holds ", found, " in place of ",
                           expected, ": pass ",
                           Argument{"types", Quote(ToText(wider)), Cat(column)},
                           ", or leave it out with ", Argument{"columns"});
}

Status FieldBuilder::Add(const Token* value, size_t steps) {
  const Steps rest = Steps(field_.path).subspan(steps);
  if (field_.type.dtype == DType::kObject) {
    const auto write = [&](const Token& leaf) { return row_->Write(leaf, &writer_); };
    return InColumn(AddObject(value, rest, write), name_);
  }
  if (!rest.empty()) return AddArray(value, rest);
  RT_TRY(AddScalar(value, &column_));
  column_.EndRows({});
  return {};
}

ColumnBuilder* FieldBuilder::RunOf(DType dtype) {
  if (dtype != column_.dtype()) {
    ColumnBuilder next(dtype, dtype == DType::kObject ? 0 : field_.type.shape.size());
    std::swap(next, column_);
    if (next.size() > 0) runs_.push_back(std::move(next).Finish());
  }
  return &column_;
}

Status FieldBuilder::AddObject(const Token* value, Steps steps, const auto& write_leaf) {
  writer_.Clear();
  RT_TRY(WriteLists(row_, value, steps, write_leaf, &writer_));
  RunOf(DType::kObject)->AddObject(writer_.encoded());
  column_.EndRows({});
  return {};
}

Status FieldBuilder::AddArray(const Token* value, Steps steps) {
  const DType dtype = field_.type.dtype;
  leaves_.clear();
  shape_.assign(field_.type.shape.size(), kVaries);
  even_ = true;
  null_array_ = false;
  RT_TRY(FindLeaves(value, steps, 0));
  if (null_array_) {
    RunOf(dtype)->AddNullRow();
    return {};
  }
  if (even_) {
    ColumnBuilder* const run = RunOf(dtype);
    for (const Token* const leaf : leaves_) RT_TRY(AddScalar(leaf, run));
    std::ranges::replace(shape_, kVaries, 0);
    run->EndRows(shape_);
    return {};
  }
  // The lists become an object, whose values still have the column's dtype.
  std::erase(leaves_, nullptr);
  ColumnBuilder builder(dtype, 0);
  for (const Token* const leaf : leaves_) RT_TRY(AddScalar(leaf, &builder));
  builder.EndRows({}, std::ssize(leaves_));
  const Column scalars = std::move(builder).Finish();
  int64_t next = 0;
  return AddObject(value, steps, [&](const Token& /*leaf*/) {
    writer_.AddElement(scalars, next++);
    return Status();
  });
}

Status FieldBuilder::FindLeaves(const Token* value, Steps steps, size_t axis) {
  if (steps.empty()) {
    leaves_.push_back(value);
    return {};
  }
  if (steps[0]) {  // A scalar has no keys, so the key is missing there.
    if (value != nullptr && (value->kind == Kind::kList || IsFault(*value))) {
      return Misfit(row_, name_, *value, "a JSON object", DType::kObject);
    }
    const bool is_dict = value != nullptr && value->kind == Kind::kDict;
    return FindLeaves(is_dict ? row_->Find(*value, *steps[0]) : nullptr, steps.subspan(1), axis);
  }
  if (IsMissing(value)) {
    even_ = false;
    null_array_ = axis == 0;
    return {};
  }
  if (value->kind != Kind::kList) return Misfit(row_, name_, *value, "a list", DType::kObject);
  int64_t length = 0;
  for (const Token* item = value->first(); item < value->end(); item = item->end(), ++length) {
    RT_TRY(FindLeaves(item, steps.subspan(1), axis + 1));
  }
  const int64_t before = std::exchange(shape_[axis], length);
  even_ &= before == kVaries || before == length;
  return {};
}

Status FieldBuilder::AddScalar(const Token* value, ColumnBuilder* out) {
  const DType dtype = out->dtype();
  if (IsMissing(value)) {
    out->AddNull();
  } else if (!IsText(dtype)) {
    if (!AddNumber(*value, out->AddNumbers(1))) return Refuse(*value);
  } else if (value->kind == Kind::kText) {
    const Result<std::string_view> text =
        dtype == DType::kStr ? row_->Text(*value) : row_->Bytes(*value);
    if (!text.ok()) return BadText(*value, text.status());
    out->AddText(*text);
  } else if (value->number() ? field_.stated || field_.seen
                             : field_.stated && value->kind == Kind::kBool) {
    out->AddText(row_->Raw(*value));
  } else {
    return Refuse(*value);
  }
  return {};
}

bool FieldBuilder::AddNumber(const Token& value, char* out) {
  const DType dtype = field_.type.dtype;
  if (dtype == DType::kBool) {
    *out = value.kind == Kind::kBool && row_->Raw(value)[0] == 't' ? 1 : 0;
    return value.kind == Kind::kBool;
  }
  if (IsTime(dtype)) {
    if (value.kind != Kind::kText) return false;
    const Result<std::string_view> text = row_->Bytes(value);
    const std::optional<int64_t> time = text.ok() ? ParseTime(*text, dtype) : std::nullopt;
    return time && StoreAs(*time, dtype, dtype, out);
  }
  if (!value.number()) return false;
  std::string_view text = row_->Raw(value);
  if (IsFloat(dtype)) {
    if (value.kind == Kind::kInteger && !field_.stated && !FitsDouble(text)) return false;
    return StoreAs(ToDouble(text), DType::kFloat64, dtype, out);
  }
  // pandas writes 3.0 in a column of integers that has a null.
  if (field_.stated && text.ends_with(".0")) text.remove_suffix(2);
  if (int64_t small = 0; ParseNumber(text, &small) == std::errc()) {
    return StoreAs(small, DType::kInt64, dtype, out);
  }
  uint64_t large = 0;
  return ParseNumber(text, &large) == std::errc() && StoreAs(large, DType::kUInt64, dtype, out);
}

Status FieldBuilder::BadText(const Token& value, const Status& fault) const {
  if (fault.details().argument || !row_->Bytes(value).ok()) return InColumn(fault, name_);
  return Status::DataError("column ", ColumnName{name_}, ": ", fault.details(),
                           ", which str cannot hold: pass ",
                           Argument{"types", "'bytes'", Cat(name_)});
}

// The remedy is the plainest dtype that holds both this value and those of the sample.
Status FieldBuilder::Refuse(const Token& value) const {
  const DType dtype = field_.type.dtype;
  const DType own = DTypeOf(*row_, value);
  if (!field_.seen && !field_.stated && dtype == DType::kStr) {
    return Misfit(row_, name_, value, "the nulls or empty lists of the first lines", own);
  }
  const bool holds_numbers = IsInteger(dtype) || IsFloat(dtype);
  DType wider = DType::kObject;
  if (own == DType::kStr && (IsTime(dtype) || (holds_numbers && field_.type.shape.empty()))) {
    wider = DType::kStr;
  } else if (own == DType::kFloat64 && holds_numbers && field_.fits_double) {
    wider = DType::kFloat64;
  } else if (own == DType::kInt64 && IsInteger(dtype) && dtype != DType::kUInt64) {
    wider = DType::kInt64;
  }
  return Misfit(row_, name_, value, ToText(dtype), wider);
}

void FieldBuilder::Reserve(int64_t factor) { column_.ReserveBytes(column_.ByteSize() * factor); }

arrow::Runs FieldBuilder::Finish() && {
  if (column_.size() > 0) runs_.push_back(std::move(column_).Finish());
  return std::move(runs_);
}

}  // namespace rowtree::json
