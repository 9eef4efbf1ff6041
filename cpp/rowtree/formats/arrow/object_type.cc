#include "rowtree/formats/arrow/object_type.h"

namespace rowtree {

bool operator==(const ObjectType& a, const ObjectType& b) {
  return a.kind == b.kind && a.dtype == b.dtype && a.name == b.name && a.zone == b.zone &&
         a.is_fixed() == b.is_fixed() && (!a.is_fixed() || a.length == b.length) &&
         a.children == b.children;
}

std::string ToText(const ObjectType& type) {
  constexpr size_t kMostFields = 12;
  using enum ObjectType::Kind;
  if (type.kind == kNull) return "null";
  if (type.kind == kScalar) return ToText(type.dtype);
  if (type.kind == kMap) return Cat("map of ", type.children[0], " to ", type.children[1]);
  if (type.kind == kList) {
    return Cat("list of ", type.is_fixed() ? Cat(type.length, " ") : "", type.children[0]);
  }
  const auto shown = std::span(type.children).first(std::min(type.children.size(), kMostFields));
  const auto field_text = [](const ObjectType& field) { return Cat(field.name, ": ", field); };
  return Cat("{", Join(shown, field_text), shown.size() < type.children.size() ? ", ...}" : "}");
}

ObjectType WholeTypeOf(const std::optional<ValueType>& type) {
  if (!type) return {};
  const bool objects = type->dtype == DType::kObject;
  ObjectType whole;
  if (!objects) whole = {ObjectType::Kind::kScalar, type->dtype};
  if (type->declared && (objects || type->declared->dtype == type->dtype)) whole = *type->declared;
  for (size_t axis = type->shape.size(); axis-- > 0;) {
    const int64_t length = type->shape[axis];
    const bool stated = length != kVaries || type->declared;
    whole = {.kind = ObjectType::Kind::kList,
             .length = stated ? length : ObjectType::kOpen,
             .stated = stated,
             .children = {std::move(whole)}};
  }
  return whole;
}

}  // namespace rowtree
