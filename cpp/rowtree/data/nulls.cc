#include "rowtree/data/nulls.h"

#include "rowtree/base/crc32c.h"
#include "rowtree/data/cast.h"
#include "rowtree/data/column_builder.h"
#include "rowtree/data/object.h"
#include "rowtree/data/ragged.h"

namespace rowtree {
namespace {

// Returns the first flag that is set, from `first` on, or else `end`.
int64_t FindFlag(const Array<char>& flags, int64_t first, int64_t end) {
  if (flags.size() == 0) return end;
  const void* found = std::memchr(flags.data() + first, 1, end - first);
  return found == nullptr ? end : static_cast<const char*>(found) - flags.data();
}

Result<Column> FitFill(const Column& fill, const ValueType& type) {
  if (fill.IsNull(0)) return Status::Invalid("it is None: give a value, or leave the column out");
  if (type.dtype == DType::kObject) return object::FromColumn(fill);
  const ShapeView shape = fill.shape(0);
  const auto fits = [](int64_t length, int64_t declared) {
    return declared == kVaries || declared == length;
  };
  if (!shape.empty() && !std::ranges::equal(shape, type.shape, fits)) {
    return Status::Invalid("its shape is ", ShapeText(shape), ": give a scalar, or a value of ",
                           type);
  }
  if (type.dtype == DType::kStr && !IsVariable(fill.dtype()) && fill.elements(0) > 0) {
    return Status::Invalid("the column is read as text, as one of only nulls is: give text, or ",
                           "state the column's dtype with ", Argument{"types"});
  }
  return CastExactly(fill, type.dtype);
}

// Like FitFill, for a value that is meant for all columns. It is never taken for a time or a bool's
// number, and is an object only if it was given as one.
std::optional<Column> FitIfMeant(const Column& fill, const ValueType& type) {
  const auto is_apart = [](DType dtype) { return IsTime(dtype) || dtype == DType::kObject; };
  const bool is_empty_list = fill.elements(0) == 0 && type.dtype != DType::kObject;
  if (!is_empty_list && fill.dtype() != type.dtype &&
      (is_apart(type.dtype) || is_apart(fill.dtype()) || fill.dtype() == DType::kBool)) {
    return std::nullopt;
  }
  const Result<Column> fitted = FitFill(fill, type);
  return fitted.ok() ? std::optional(*fitted) : std::nullopt;
}

template <typename Word>
void Select(const Column& column, const Column& fill, char* out) {
  const char* const numbers = column.data();
  const char* const nulls = column.null_elements().data() + column.start(0);
  const auto word = Load<Word>(fill.data());
  for (int64_t i = 0, count = column.size(); i < count; ++i) {
    const auto number = Load<Word>(numbers + (i * sizeof word));
    Store(out + (i * sizeof word), nulls[i] != 0 ? word : number);
  }
}

Column FillScalars(const Column& column, const Column& fill) {
  const int64_t size = ItemSize(column.dtype());
  const Array<char> filled(column.size() * size);
  const auto select = size == 8   ? Select<uint64_t>
                      : size == 4 ? Select<uint32_t>
                      : size == 2 ? Select<uint16_t>
                                  : Select<uint8_t>;
  select(column, fill, filled.data());
  return {column.dtype(), column.size(), {}, filled};
}

Column Fill(const Column& column, const Column& fill, Shape shape) {
  if (column.rank() == 0 && fill.rank() == 0 && fill.dtype() == column.dtype() &&
      !IsVariable(column.dtype())) {
    return FillScalars(column, fill);
  }
  std::ranges::replace(shape, kVaries, 0);
  ColumnBuilder builder(fill.dtype(), shape.size());
  const auto add_fill = [&] { builder.AddElements(fill, fill.start(0), 1); };
  for (int64_t row = 0; row < column.size(); ++row) {
    if (fill.rank() > 0) {
      builder.AddRows(column.IsNull(row) ? fill : column, column.IsNull(row) ? 0 : row);
    } else if (column.IsNull(row)) {
      for (int64_t left = NumElements(shape); left > 0; --left) add_fill();
      builder.EndRows(shape);
    } else {
      for (int64_t i = column.start(row), end = column.start(row + 1); i < end; ++i) {
        const int64_t null = FindFlag(column.null_elements(), i, end);
        builder.AddElements(column, i, null - i);
        if ((i = null) < end) add_fill();
      }
      builder.EndRows(column.shape(row));
    }
  }
  return std::move(builder).Finish();
}

// Replaces the null elements of any ragged batches in the column. They hold no null arrays.
Status FillRagged(const Column& given, bool named, Column* column) {
  if (given.rank() > 0 || column->dtype() != DType::kObject) return {};
  int64_t row = 0;
  while (row < column->size() && !IsRaggedBatch(*column, row)) ++row;
  if (row == column->size()) return {};
  const auto fill_values = [&](Column* values) -> Status {
    if (!values->nullable()) return {};
    const ValueType type{values->dtype(), Shape(values->rank(), kVaries)};
    std::optional<Column> fill = FitIfMeant(given, type);
    if (named) {
      RT_ASSIGN(fill, FitFill(given, type));
    }
    if (fill) *values = Fill(*values, *fill, type.shape);
    return {};
  };
  return ChangeRaggedValues(std::exchange(*column, {}), fill_values, column);
}

// Returns the type in which the column is filled. Python's None has no type, and so takes the
// declared one, or else that of the value.
ValueType TypeToFill(const Column& column, const Column& fill,
                     const std::optional<ValueType>& declared) {
  const bool untyped = column.dtype() == DType::kObject && AllNull(column);
  if (declared && (untyped || declared->dtype == column.dtype())) return *declared;
  const Column& model = untyped ? fill : column;
  return {model.dtype(), Shape(model.rank(), kVaries)};
}

}  // namespace

int64_t FindNull(const Column& column, Holder holder) {
  if (!column.nullable()) return column.size();
  const int64_t array = FindFlag(column.null_arrays(), 0, column.size());
  const DType dtype = column.dtype();
  if (IsFloat(dtype) || IsTime(dtype) || (IsVariable(dtype) && holder == Holder::kNumpyArray)) {
    return array;
  }
  const int64_t element = FindFlag(column.null_elements(), column.start(0), column.start(array));
  if (element == column.start(array)) return array;
  int64_t row = 0;
  while (column.start(row + 1) <= element) ++row;
  return row;
}

Status NullError(const Column& column, int64_t row, std::string_view name,
                 std::string_view holder) {
  const DType dtype = column.dtype();
  const bool is_list = column.rank() > 0 && column.IsNull(row);
  const char* const example = is_list && column.rank() == 1 ? "[]"
                              : IsText(dtype)               ? "''"
                              : IsTime(dtype)               ? "'NaT'"
                              : dtype == DType::kBool       ? "False"
                                                            : "0";
  const bool is_narrow = IsInteger(dtype) && dtype != DType::kInt64;
  return Status::DataError(
      "column ", ColumnName{name}, column.IsNull(row) ? " is null" : " holds a null", ", which ",
      holder, " cannot hold: pass ", Argument{"fill_null", example, std::string(name)},
      PythonOrShell(Cat(" to the reader, call fill_null() with such a dict just before this step",
                        is_narrow ? Cat(" (after a Python function, with np.", dtype, "(0))") : "",
                        ", or filter the row out"),
                    ", or another value to stand for it"));
}

bool AllNull(const Column& column) {
  int64_t row = 0;
  while (row < column.size() && column.IsNull(row)) ++row;
  return row == column.size();
}

Result<Fills> Fills::Fit(const Schema& schema) const {
  for (const std::string& name : values_.names.list()) {
    RT_TRY(schema.names.Find(name).status().At(ArgumentName("fill_null")));
  }
  Fills fitted;
  fitted.schema_ = schema;
  NameList names;
  for (size_t i = 0; i < schema.columns.size(); ++i) {
    const std::string& name = schema.names[i];
    const std::optional<ValueType>& type = schema.columns[i];
    std::optional<Column> fill;
    if (Covers(name)) {
      Result<Column> given = values_.columns[values_.names.IndexOf(name)];
      if (type) given = FitFill(*given, *type);
      RT_TRY(given.status().At(ArgumentName("fill_null"), " of column ", ColumnName{name}));
      fill = std::move(*given);
    } else if (for_all_ && type) {
      fill = FitIfMeant(*for_all_, *type);
    } else if (for_all_) {
      fitted.for_all_ = for_all_;
    }
    if (!fill) continue;
    names.push_back(name);
    fitted.values_.columns.push_back(std::move(*fill));
  }
  RT_ASSIGN(fitted.values_.names, Names::Make(std::move(names)));
  return fitted;
}

std::string Fills::Identify() const {
  std::string text;
  const auto add = [&](std::string_view columns, const Column& fill) {
    text += Cat(", fill_null of ", columns, ShapeText(fill.shape(0)), " with checksum ",
                Crc32c(fill.bytes(0)));
  };
  for (size_t i = 0; i < values_.columns.size(); ++i) {
    add(Quote(values_.names[i]), values_.columns[i]);
  }
  if (for_all_) add("all", *for_all_);
  return text;
}

Status Fills::Apply(Table<Column>* table) const {
  for (size_t i = 0; !empty() && i < table->columns.size(); ++i) {
    Column& column = table->columns[i];
    const std::string& name = table->names[i];
    if (!for_all_ && !Covers(name)) continue;
    const Column& given = Covers(name) ? values_.columns[values_.names.IndexOf(name)] : *for_all_;
    RT_TRY(FillRagged(given, Covers(name), &column)
               .At(ArgumentName("fill_null"), " of column ", ColumnName{name}));
    if (!column.nullable()) continue;
    const size_t index = schema_.names.IndexOf(name);
    const ValueType type =
        TypeToFill(column, given, index == Names::kAbsent ? std::nullopt : schema_.columns[index]);
    if (Covers(name)) {
      const Result<Column> fill = FitFill(given, type);
      RT_TRY(fill.status().At(ArgumentName("fill_null"), " of column ", ColumnName{name}));
      column = Fill(column, *fill, type.shape);
    } else if (const std::optional<Column> fill = FitIfMeant(given, type)) {
      column = Fill(column, *fill, type.shape);
    }
  }
  return {};
}

}  // namespace rowtree
