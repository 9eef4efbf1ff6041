// How the values of an Arrow field are stored.
#pragma once

#include "rowtree/formats/arrow/abi.h"
#include "rowtree/formats/arrow/object_type.h"

namespace rowtree::arrow {

// A tree with one node for each array. docs/arrow-types.md lists the types.
struct Layout {
  enum class Kind : uint8_t {
    kUnsupported,
    kNull,
    kBits,
    kNumbers,
    kTimes,  // Integers of `width` bytes, which count `divisor` to the dtype's unit.
    kDecimals,
    kText,  // With offsets of `width` bytes.
    kTextViews,
    kFixedText,
    // The kinds from here on have children.
    kDictionary,  // Its indices are of `dtype`.
    kList,        // It, a kListView and a kMap have offsets of `width` bytes.
    kListView,
    kFixedList,  // Of `width` items, which make an array of `shape`.
    kMap,
    kStruct,
    kMember,  // A struct of which only the field numbered `width` is read.
  };

  Kind kind = Kind::kUnsupported;
  DType dtype = DType::kStr;
  int64_t width = 0;
  int64_t divisor = 1;
  int scale = 0;
  bool null_is_nat = false;
  Shape shape;
  Shape strides;  // Counted in items. It is empty if they lie in C order.
  std::string name;
  std::string zone;
  std::string refusal;  // Why it is kUnsupported.
  std::vector<Layout> children;

  bool is_list() const { return kind >= Kind::kList && kind <= Kind::kMap; }
  bool is_scalar() const {
    return kind == Kind::kDictionary ? children[0].is_scalar() : kind < Kind::kDictionary;
  }
  // Returns whether it is a map whose keys a dict can have.
  bool is_dict() const;
  // Returns the layout of a dictionary's values, or else this one.
  const Layout& decoded() const {
    return kind == Kind::kDictionary ? children[0].decoded() : *this;
  }
};

Layout LayoutOf(const CSchema& field);

// Returns the type of the objects that the layout is read as.
ObjectType ObjectTypeOf(const Layout& layout);

}  // namespace rowtree::arrow
