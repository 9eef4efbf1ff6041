#include "rowtree/formats/arrow/infer.h"

#include <cmath>

#include "rowtree/data/convert.h"
#include "rowtree/data/object.h"
#include "rowtree/data/ragged.h"

namespace rowtree::arrow {
namespace {

using TypeKind = ObjectType::Kind;

// Every row pays for every field, so dicts that are keyed by their data would fill the memory.
constexpr size_t kMostInferredFields = 4096;
constexpr std::string_view kOrJson = ", or save as JSON Lines";

int64_t CommonLength(int64_t a, int64_t b) {
  if (a == ObjectType::kOpen) return b;
  return b == a || b == ObjectType::kOpen ? a : kVaries;
}

// Replaces a hint.
void Become(TypeKind kind, DType dtype, ObjectType* type) {
  *type = {.kind = kind, .dtype = dtype, .name = type->name, .has_nulls = type->has_nulls};
  if (kind == TypeKind::kMap) type->children = {{.name = "key"}, {.name = "value"}};
  if (kind != TypeKind::kList) return;
  type->length = ObjectType::kOpen;
  type->children.resize(1);
}

Status Conflict(std::string_view what, const ObjectType& type) {
  return Status::Invalid("it holds ", what, " and earlier values are ", type,
                         ", but Arrow and Parquet need one type: convert them in a map", kOrJson);
}

bool IsEmptyStruct(const ObjectType& type) {
  return type.kind == TypeKind::kStruct && type.children.empty();
}

// Notes that `row` has a list, a struct or a map here.
Status Show(TypeKind kind, int64_t row, ObjectType* type) {
  if (type->kind != kind) {
    if (type->shown() && (kind != TypeKind::kMap || !IsEmptyStruct(*type))) {
      return Conflict(kind == TypeKind::kList ? "a list" : "a dict", *type);
    }
    Become(kind, DType::kObject, type);
  }
  if (!type->shown()) type->first_row = row;
  return {};
}

struct Scalars {
  DType dtype;
  bool has_negatives = false;
  uint64_t magnitudes = 0;
};

// Numbers of two dtypes become the first of int64, uint64 and float64 that rounds none of them.
Status ShowScalars(Scalars scalars, int64_t row, ObjectType* type) {
  if (!type->shown()) {
    if (type->dtype != scalars.dtype) Become(TypeKind::kScalar, scalars.dtype, type);
    type->first_row = row;
  }
  type->has_negatives |= scalars.has_negatives;
  type->magnitudes |= scalars.magnitudes;
  if (type->dtype == scalars.dtype) return {};
  const auto is_number = [](DType dtype) { return IsInteger(dtype) || IsFloat(dtype); };
  if (!is_number(type->dtype) || !is_number(scalars.dtype)) {
    return Conflict(ToText(scalars.dtype), *type);
  }
  const bool floats = IsFloat(type->dtype) || IsFloat(scalars.dtype);
  const int bits = std::bit_width(type->magnitudes);
  if (floats ? bits > std::numeric_limits<double>::digits : bits == 64 && type->has_negatives) {
    return Status::Invalid("it holds ", scalars.dtype, " and earlier values are ", type->dtype,
                           ", and no one dtype holds these numbers exactly: convert them in a map",
                           kOrJson);
  }
  type->dtype = floats ? DType::kFloat64 : bits == 64 ? DType::kUInt64 : DType::kInt64;
  return {};
}

bool IsSigned(DType dtype) { return dtype >= DType::kInt8 && dtype <= DType::kInt64; }
int MagnitudeBits(DType dtype) { return static_cast<int>(8 * ItemSize(dtype)) - IsSigned(dtype); }

// Only integers of 64 bits are looked at, since int64 and float64 hold any of the others.
Scalars ScalarsOf(const Column& column) {
  const DType dtype = column.dtype();
  if (!IsInteger(dtype) || ItemSize(dtype) < 8) return {dtype, IsSigned(dtype)};
  const int64_t is_signed = IsSigned(dtype) ? -1 : 0;
  const std::string_view bytes = column.bytes(0, column.size());
  int64_t signs = 0;
  uint64_t magnitudes = 0;
  for (size_t at = 0; at < bytes.size(); at += sizeof(int64_t)) {
    const auto number = Load<int64_t>(&bytes[at]);
    signs |= number;
    magnitudes |= number ^ ((number >> 63) & is_signed);
  }
  return {dtype, (signs & is_signed) < 0, magnitudes};
}

// A plain number has no dtype of its own, and takes `preferred` if that holds it.
Scalars IntegerOf(object::View value, DType preferred) {
  const auto number = value.number<int64_t>();
  const bool negative = value.kind() == object::Kind::kInt && number < 0;
  const uint64_t magnitude = negative ? ~number : number;
  const bool holds = IsInteger(preferred) && (IsSigned(preferred) || !negative) &&
                     std::cmp_less_equal(std::bit_width(magnitude), MagnitudeBits(preferred));
  const DType own = value.kind() == object::Kind::kInt ? DType::kInt64 : DType::kUInt64;
  return {holds ? preferred : own, negative, magnitude};
}

Scalars FloatOf(double number, DType preferred) {
  if (!IsFloat(preferred) || preferred == DType::kFloat64) return {DType::kFloat64};
  std::array<char, sizeof(float)> narrow = {};
  double back = 0;
  const bool holds =
      ConvertNumbers(DType::kFloat64, {reinterpret_cast<const char*>(&number), sizeof number},
                     preferred, narrow.data())
          .ok() &&
      ConvertNumbers(preferred, {narrow.data(), static_cast<size_t>(ItemSize(preferred))},
                     DType::kFloat64, reinterpret_cast<char*>(&back))
          .ok() &&
      (back == number || std::isnan(number));
  return {holds ? preferred : DType::kFloat64};
}

// Returns the field of that name, which it adds if need be. Dicts mostly keep one order, so the
// search starts at `*next`.
Result<ObjectType*> FieldNamed(std::string_view name, size_t* next, ObjectType* record) {
  std::vector<ObjectType>& fields = record->children;
  for (size_t left = fields.size(); left > 0; --left) {
    if (*next >= fields.size()) *next = 0;
    if (ObjectType& field = fields[(*next)++]; field.name == name) return &field;
  }
  if (name.find('\0') != std::string_view::npos) {
    return Status::Invalid("Arrow allows no NUL in a key, and ", Quote(name), " has one: change it",
                           kOrJson);
  }
  if (fields.size() >= kMostInferredFields) {
    return Status::Invalid("its dicts have more than ", kMostInferredFields,
                           " different keys: ", "make each a list of {'key': ..., 'value': ...}",
                           kOrJson);
  }
  return &fields.emplace_back(ObjectType{.name = std::string(name)});
}

// Returns whether the value is {"key": ..., "value": ...}, as in a map that no dict can hold.
bool IsEntry(object::View value) {
  if (value.kind() != object::Kind::kDict || value.CountItems() != 4) return false;
  auto item = value.begin();
  if ((*item).payload() != "key") return false;
  if ((*++item).kind() == object::Kind::kNull) return false;
  return (*++item).payload() == "value";
}

// Returns the type of a column's arrays, if it has no objects and some value has shown their dtype.
std::optional<ValueType> ArrayTypeOf(const ObjectType& whole) {
  Shape shape;
  const ObjectType* type = &whole;
  for (; type->kind == TypeKind::kList; type = type->children.data()) shape.push_back(type->length);
  if (whole.has_objects || !type->shown()) return std::nullopt;
  return ValueType{type->dtype, std::move(shape)};
}

// Arrays have a dtype and a rank of their own, which no format changes.
Status CheckSameArrays(const ObjectType& earlier, const ObjectType& later) {
  const std::optional<ValueType> known = ArrayTypeOf(earlier);
  const std::optional<ValueType> own = ArrayTypeOf(later);
  if (!known || !own || (known->dtype == own->dtype && known->shape.size() == own->shape.size())) {
    return {};
  }
  return Status::Invalid("is ", *own, " and earlier rows have ", *known,
                         ": give every row the same dtype and rank");
}

class Widener {
 public:
  // With `hints`, an array without values still suggests its dtype and shape.
  explicit Widener(bool hints) : hints_(hints) {}

  Status AddRows(const Column& rows, int64_t first_row, ObjectType* type) {
    row_ = first_row;
    if (rows.dtype() != DType::kObject) return AddArrays(rows, 0, type);
    for (int64_t row = 0; row < rows.size(); ++row, ++row_) {
      RT_TRY(rows.rank() == 0 ? Add(object::View(rows.bytes(row)), type)
                              : AddArrays(rows.Slice(row, 1), 0, type));
      type->has_objects |= !rows.IsNull(row);
    }
    return {};
  }

 private:
  // Adds the lists of dimension `axis` in all rows, with what they hold.
  Status AddArrays(const Column& rows, size_t axis, ObjectType* type) {
    if (axis == rows.rank()) return AddElements(rows, type);
    int64_t length = ObjectType::kOpen;
    bool any = false;
    const bool alike = !rows.ragged() && rows.null_arrays().size() == 0;
    for (int64_t row = 0; row < rows.size() && (row == 0 || !alike); ++row) {
      if (rows.IsNull(row)) {
        type->has_nulls |= axis == 0;
        continue;
      }
      length = CommonLength(length, rows.shape(row)[axis]);
      any |= NumElements(rows.shape(row).first(axis)) > 0;
    }
    if (any) RT_TRY(Show(TypeKind::kList, row_, type));
    if (!any && !hints_) return {};
    if (type->kind == TypeKind::kNull) Become(TypeKind::kList, DType::kObject, type);
    if (type->kind != TypeKind::kList) return {};
    type->length = CommonLength(type->length, length);
    return AddArrays(rows, axis + 1, type->children.data());
  }

  Status AddElements(const Column& rows, ObjectType* type) {
    const int64_t first = rows.start(0);
    const int64_t count = rows.elements(0, rows.size());
    if (rows.dtype() == DType::kObject) {
      for (int64_t i = 0; i < count; ++i) RT_TRY(Add(object::View(rows.element(first + i)), type));
      return {};
    }
    const Array<char>& flags = rows.null_elements();
    const int64_t nulls =
        flags.size() == 0 ? 0 : std::count(&flags[first], &flags[first] + count, 1);
    type->has_nulls |= nulls > 0;
    if (nulls < count) return ShowScalars(ScalarsOf(rows), row_, type);
    if (hints_ && type->kind == TypeKind::kNull) Become(TypeKind::kScalar, rows.dtype(), type);
    return {};
  }

  Status Add(object::View value, ObjectType* type) {
    using enum object::Kind;
    // clang-format off
    switch (value.kind()) {
      case kNull: type->has_nulls = true; return {};
      case kBool: return ShowScalars({DType::kBool}, row_, type);
      case kInt: case kUInt: return ShowScalars(IntegerOf(value, type->dtype), row_, type);
      case kFloat: return ShowScalars(FloatOf(value.number<double>(), type->dtype), row_, type);
      case kStr: return ShowScalars({DType::kStr}, row_, type);
      case kBytes: return ShowScalars({DType::kBytes}, row_, type);
      case kArray: return AddArrays(value.ToArray(), 0, type);
      case kList: return AddList(value, type);
      case kDict: return AddDict(value, type);
      case kRagged: return AddRagged(RaggedBatch::Decode(value), type);
      default:
        return Status::Invalid("it holds an integer past 64 bits, which Arrow and Parquet do not ",
                               "have: make it a str in a map", kOrJson);
    }
    // clang-format on
  }

  Status AddList(object::View list, ObjectType* type) {
    bool entries = type->kind == TypeKind::kMap;
    for (auto item = list.begin(); entries && item != list.end(); ++item) entries = IsEntry(*item);
    RT_TRY(Show(entries ? TypeKind::kMap : TypeKind::kList, row_, type));
    for (const object::View item : list) {
      RT_TRY(entries ? AddFields(item, type) : Add(item, type->children.data()));
    }
    if (!type->stated || type->length != list.CountItems()) type->length = kVaries;
    return {};
  }

  Status AddRagged(const RaggedBatch& batch, ObjectType* type) {
    RT_TRY(Show(TypeKind::kList, row_, type));
    if (!type->stated || type->length != batch.size()) type->length = kVaries;
    ObjectType& rows = type->children[0];
    RT_TRY(AddArrays(batch.Unstack(), 0, &rows));
    rows.length = kVaries;
    return {};
  }

  // A dict is a struct, unless it is declared as a map or its keys are integers.
  Status AddDict(object::View dict, ObjectType* type) {
    const bool is_map =
        type->kind == TypeKind::kMap ||
        (dict.begin() != dict.end() && (*dict.begin()).kind() != object::Kind::kStr);
    if (is_map && type->kind == TypeKind::kStruct && type->shown() && !IsEmptyStruct(*type)) {
      return MixedKeys();
    }
    RT_TRY(Show(is_map ? TypeKind::kMap : TypeKind::kStruct, row_, type));
    if (!is_map) return AddFields(dict, type);
    for (size_t count = 0; const object::View item : dict) {
      ObjectType& part = type->children[count++ % 2];
      RT_TRY(Add(item, &part).At(part.name));
    }
    return {};
  }

  Status AddFields(object::View dict, ObjectType* type) {
    size_t next = 0;
    for (auto item = dict.begin(); item != dict.end(); ++item) {
      if ((*item).kind() != object::Kind::kStr) return MixedKeys();
      RT_ASSIGN(ObjectType* const field, FieldNamed((*item).payload(), &next, type));
      if (const Status status = Add(*++item, field); !status.ok()) {
        return status.At("field ", Quote(field->name));
      }
    }
    return {};
  }

  static Status MixedKeys() {
    return Status::Invalid("its dicts have both str and int keys: make them all str");
  }

  bool hints_;
  int64_t row_ = 0;
};

// `add` takes some rows, the number of the first, and a type that it may spoil if it fails.
template <typename Add>
Status AddOrFindRow(const Column& column, std::string_view name, int64_t first_row,
                    ObjectType* type, Add add) {
  const auto check_arrays = [](const Column& rows, const ObjectType& earlier) -> Status {
    const std::optional<ValueType> known = ArrayTypeOf(earlier);
    if (!known || rows.dtype() == DType::kObject ||
        (rows.dtype() == known->dtype && rows.rank() == known->shape.size())) {
      return {};
    }
    ObjectType own;
    RT_TRY(Widener(/*hints=*/false).AddRows(rows, 0, &own));
    return CheckSameArrays(earlier, own);
  };
  if (ObjectType wider = *type;
      check_arrays(column, wider).ok() && add(column, first_row, &wider).ok()) {
    *type = std::move(wider);
    return {};
  }
  ObjectType wider = *type;
  for (int64_t row = 0; row < column.size(); ++row) {
    const Message place("row ", first_row + row, ": column ", ColumnName{name});
    if (const Status status = check_arrays(column.Slice(row, 1), wider); !status.ok()) {
      return Status::Invalid(place, " ", status.details());
    }
    RT_TRY(add(column.Slice(row, 1), first_row + row, &wider).At(place));
  }
  *type = std::move(wider);
  return {};
}

Status Merge(const ObjectType& later, ObjectType* type) {
  type->has_nulls |= later.has_nulls;
  if (later.kind == TypeKind::kNull) return {};
  if (type->kind != later.kind || (!type->shown() && later.kind == TypeKind::kScalar)) {
    if (!later.shown() && type->kind != TypeKind::kNull) return {};
    if (type->kind == TypeKind::kMap && type->shown() && IsEmptyStruct(later)) return {};
    if (type->shown()) RT_TRY(Show(later.kind, later.first_row, type));
    const bool has_nulls = type->has_nulls;
    *type = later;
    type->has_nulls = has_nulls;
    return {};
  }
  if (later.kind == TypeKind::kScalar) {
    const Scalars scalars{later.dtype, later.has_negatives, later.magnitudes};
    return later.shown() ? ShowScalars(scalars, later.first_row, type) : Status();
  }
  if (!type->shown()) type->first_row = later.first_row;
  type->length = CommonLength(type->length, later.length);
  for (size_t next = 0; const ObjectType& child : later.children) {
    RT_ASSIGN(ObjectType* const own, FieldNamed(child.name, &next, type));
    RT_TRY(Merge(child, own));
  }
  return {};
}

}  // namespace

Status Widen(const Column& column, std::string_view name, int64_t first_row, ObjectType* type) {
  return AddOrFindRow(column, name, first_row, type,
                      [](const Column& rows, int64_t first, ObjectType* wider) {
                        return Widener(/*hints=*/true).AddRows(rows, first, wider);
                      });
}

Status CheckFit(const Column& column, std::string_view name, int64_t first_row,
                std::string_view why, ObjectType* type) {
  const auto add = [&](const Column& rows, int64_t first, ObjectType* wider) -> Status {
    RT_TRY(Widener(/*hints=*/false).AddRows(rows, first, wider));
    if (*wider == *type) return {};
    LoosenLengths(wider);
    return Status::Invalid("it needs the type ", *wider, " and not ", *type, why);
  };
  return AddOrFindRow(column, name, first_row, type, add);
}

ObjectType Widest(const ObjectType& earlier, const ObjectType& later) {
  ObjectType widest = earlier;
  if (!CheckSameArrays(earlier, later).ok() || !Merge(later, &widest).ok()) return earlier;
  widest.has_objects = earlier.has_objects || later.has_objects;
  return widest;
}

void LoosenLengths(ObjectType* type) {
  if (!type->stated) type->length = kVaries;
  for (ObjectType& child : type->children) LoosenLengths(&child);
}

Status CheckNoEmptyStruct(const ObjectType& type, std::string_view name) {
  for (const ObjectType& child : type.children) {
    const bool named = type.kind == TypeKind::kStruct;
    RT_TRY(CheckNoEmptyStruct(child, named ? Cat(name, ".", child.name) : std::string(name)));
  }
  if (!IsEmptyStruct(type)) return {};
  return Status::Invalid(type.shown() ? Cat("row ", type.first_row, ": ") : "", "column ",
                         ColumnName{name}, " has only dicts without keys, which Parquet cannot ",
                         "store: put None in their place, or save as Arrow or JSON Lines");
}

}  // namespace rowtree::arrow
