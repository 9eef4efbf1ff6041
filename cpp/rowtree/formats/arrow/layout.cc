#include "rowtree/formats/arrow/layout.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "rowtree/data/object.h"

namespace rowtree::arrow {
namespace {

using Stored = Layout::Kind;

// Metadata is an int32 count of pairs, and then each key and value after its int32 length.
std::optional<std::string_view> FindMetadata(const CSchema& schema, std::string_view key) {
  if (schema.metadata == nullptr) return std::nullopt;
  const char* at = schema.metadata + sizeof(int32_t);
  const auto next = [&] {
    const std::string_view text(at + sizeof(int32_t), Load<int32_t>(at));
    at = std::to_address(text.end());
    return text;
  };
  for (auto left = Load<int32_t>(schema.metadata); left > 0; --left) {
    const bool found = next() == key;
    if (const std::string_view value = next(); found) return value;
  }
  return std::nullopt;
}

// Number `position` of those after the colon, as in "d:19,10".
int ParameterOf(std::string_view format, int position, int fallback = 0) {
  size_t at = format.find(':');
  for (; position > 0 && at != std::string_view::npos; --position) at = format.find(',', at + 1);
  if (at == std::string_view::npos) return fallback;
  std::from_chars(std::to_address(format.begin() + at + 1), std::to_address(format.end()),
                  fallback);
  return fallback;
}

std::optional<DType> DTypeOf(std::string_view format) {
  if (format.starts_with("ts")) format = format.substr(0, 4);
  const auto* found = std::ranges::find(kFormats, format);
  if (found == kFormats.end()) return std::nullopt;
  return static_cast<DType>(found - kFormats.begin());
}

Layout Unsupported(const auto&... why) { return {.refusal = Cat(why...)}; }

// Returns the layout without its children.
Layout ParseFormat(std::string_view format) {
  if (format == "n") return {Stored::kNull};
  if (format == "b") return {Stored::kBits, DType::kBool};
  if (format == "u") return {Stored::kText, DType::kStr, 4};
  if (format == "U") return {Stored::kText, DType::kStr, 8};
  if (format == "vu") return {Stored::kTextViews, DType::kStr};
  if (format == "z") return {Stored::kText, DType::kBytes, 4};
  if (format == "Z") return {Stored::kText, DType::kBytes, 8};
  if (format == "vz") return {Stored::kTextViews, DType::kBytes};
  if (format == "tdD") return {Stored::kTimes, DType::kDatetimeD, 4};
  if (format == "tdm") return {Stored::kTimes, DType::kDatetimeD, 8, 86'400'000};
  if (format == "tts") return {Stored::kTimes, DType::kTimedeltaS, 4};
  if (format == "ttm") return {Stored::kTimes, DType::kTimedeltaMs, 4};
  if (format == "ttu") return {Stored::kNumbers, DType::kTimedeltaUs};
  if (format == "ttn") return {Stored::kNumbers, DType::kTimedeltaNs};
  if (format == "+s") return {Stored::kStruct};
  if (format == "+m") return {.kind = Stored::kMap, .width = 4};
  if (format == "+l") return {.kind = Stored::kList, .width = 4};
  if (format == "+L") return {.kind = Stored::kList, .width = 8};
  if (format == "+vl") return {.kind = Stored::kListView, .width = 4};
  if (format == "+vL") return {.kind = Stored::kListView, .width = 8};
  const int64_t length = ParameterOf(format, 0);
  if (format.starts_with("+w:")) {
    return {.kind = Stored::kFixedList, .width = length, .shape = {length}};
  }
  if (format.starts_with("w:")) return {Stored::kFixedText, DType::kBytes, length};
  if (format.starts_with("d:")) {
    const int scale = ParameterOf(format, 1);
    return {.kind = Stored::kDecimals,
            .dtype = scale == 0 ? DType::kInt64 : DType::kFloat64,
            .width = ParameterOf(format, 2, 128) / 8,
            .scale = scale};
  }
  if (const std::optional<DType> dtype = DTypeOf(format)) {
    const std::string_view zone = format.starts_with("ts") ? format.substr(4) : "";
    return {.kind = Stored::kNumbers, .dtype = *dtype, .zone = std::string(zone)};
  }
  return Unsupported("no dtype holds the Arrow type of format ", Quote(format));
}

// Returns the list of integers under `key` in a JSON object, or nothing if it has no such list.
Shape JsonIntegers(std::string_view text, std::string_view key) {
  std::string json(text);
  std::erase_if(json, [](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; });
  const std::string head = Cat("\"", key, "\":[");
  const size_t found = json.find(head);
  if (found == std::string::npos) return {};
  Shape integers;
  for (const char* at = &json[found + head.size() - 1]; *at == '[' || *at == ',';) {
    int64_t integer = 0;
    const auto [end, error] = std::from_chars(at + 1, json.data() + json.size(), integer);
    if (error != std::errc()) break;
    integers.push_back(integer);
    at = end;
  }
  return integers;
}

// A tensor is stored in C order in its `shape`. Axis i of the tensor is axis permutation[i] there.
void ApplyTensor(std::string_view json, Layout* list) {
  const Shape stored = JsonIntegers(json, "shape");
  if (stored.empty()) return;
  Shape axes(stored.size());
  std::iota(axes.begin(), axes.end(), 0);
  Shape permutation = JsonIntegers(json, "permutation");
  if (permutation.empty()) permutation = axes;
  if (!CheckShape(stored, 0).ok() || NumElements(stored) != list->width ||
      !std::ranges::is_permutation(permutation, axes)) {
    *list = Unsupported("the tensor ", json, " does not fit its ", list->width, " values");
    return;
  }
  list->shape.clear();
  for (const int64_t axis : permutation) {
    list->shape.push_back(stored[axis]);
    list->strides.push_back(NumElements(ShapeView(stored).subspan(axis + 1)));
  }
  if (permutation == axes) list->strides.clear();
}

void ApplyTimeMetadata(const CSchema& holder, Layout* time) {
  const std::optional<std::string_view> written = FindMetadata(holder, kTimeKey);
  if (!written) return;
  time->null_is_nat = !written->ends_with(kNullTimes);
  if (written->starts_with(ToText(DType::kDatetimeS)) && time->dtype == DType::kDatetimeMs) {
    time->kind = Stored::kTimes;
    time->dtype = DType::kDatetimeS;
    time->width = 8;
    time->divisor = 1000;
  }
}

// `holder` is the field whose metadata applies: the column, or else the nearest field of a struct.
Layout ParseLayout(const CSchema& schema, const CSchema& holder, size_t depth) {
  Layout layout = ParseFormat(schema.format);
  if (layout.kind == Stored::kFixedList &&
      FindMetadata(schema, "ARROW:extension:name") == "arrow.fixed_shape_tensor") {
    ApplyTensor(FindMetadata(schema, "ARROW:extension:metadata").value_or(""), &layout);
  }
  depth += std::max<size_t>(layout.shape.size(), 1);
  if (depth > object::kMaxDepth + 1) {
    layout = Unsupported("it is nested deeper than the limit of ", object::kMaxDepth);
  } else if (schema.dictionary != nullptr) {
    layout.kind = Stored::kDictionary;
    layout.children.push_back(ParseLayout(*schema.dictionary, holder, depth));
  } else if (IsTime(layout.dtype)) {
    ApplyTimeMetadata(holder, &layout);
  } else if (!layout.is_scalar()) {
    for (const CSchema* child : std::span(schema.children, schema.n_children)) {
      const CSchema& inner = layout.kind == Stored::kStruct ? *child : holder;
      layout.children.push_back(ParseLayout(*child, inner, depth));
    }
  }
  layout.name = schema.name == nullptr ? "" : schema.name;
  return layout;
}

}  // namespace

bool Layout::is_dict() const {
  if (kind != Kind::kMap || children[0].kind != Kind::kStruct) return false;
  const Layout& key = children[0].children[0].decoded();
  return key.is_scalar() && key.kind != Kind::kNull && key.kind != Kind::kDecimals &&
         (key.dtype == DType::kStr || (IsInteger(key.dtype) && key.dtype != DType::kUInt64));
}

Layout LayoutOf(const CSchema& field) { return ParseLayout(field, field, 0); }

ObjectType ObjectTypeOf(const Layout& layout) {
  using enum ObjectType::Kind;
  if (layout.kind == Stored::kNull) return {};
  if (layout.kind == Stored::kDictionary || layout.kind == Stored::kMember) {
    return ObjectTypeOf(layout.children[0]);
  }
  if (layout.is_scalar()) {
    return {.kind = kScalar,
            .dtype = layout.dtype,
            .zone = layout.zone,
            .has_nulls = !layout.null_is_nat};
  }
  if (layout.kind == Stored::kStruct) {
    ObjectType record{kStruct};
    for (const Layout& field : layout.children) {
      record.children.emplace_back(ObjectTypeOf(field)).name = field.name;
    }
    return record;
  }
  ObjectType type = ObjectTypeOf(layout.children[0]);
  if (layout.kind == Stored::kMap && layout.children[0].kind == Stored::kStruct) {
    type.kind = kMap;
    type.children[0].name = "key";
    type.children[1].name = "value";
    return type;
  }
  const Shape shape = layout.shape.empty() ? Shape{kVaries} : layout.shape;
  for (size_t axis = shape.size(); axis-- > 0;) {
    type = {.kind = kList, .length = shape[axis], .stated = true, .children = {std::move(type)}};
  }
  return type;
}

}  // namespace rowtree::arrow
