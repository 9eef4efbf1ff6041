// Reading single values of an Arrow array.
#pragma once

#include "rowtree/data/object.h"
#include "rowtree/formats/arrow/layout.h"

namespace rowtree::arrow {

// The values of an array from `first` up to `end`.
struct Range {
  int64_t first;
  int64_t end;

  int64_t size() const { return end - first; }
};

// An array with its layout. Both must outlive it. Indices count from the array's own offset.
class ArrayView {
 public:
  ArrayView(const Layout& layout, const CArray& array) : layout_(&layout), array_(&array) {}

  const Layout& layout() const { return *layout_; }
  Layout::Kind kind() const { return layout_->kind; }
  int64_t offset() const { return array_->offset; }
  const char* buffer(int64_t number) const {
    return static_cast<const char*>(array_->buffers[number]);
  }
  ArrayView child(size_t number = 0) const {
    if (kind() == Layout::Kind::kDictionary) return {layout_->children[0], *array_->dictionary};
    return {layout_->children[number],
            *array_->children[kind() == Layout::Kind::kMember ? layout_->width : number]};
  }

  static bool BitAt(const char* bits, int64_t i) { return ((bits[i >> 3] >> (i & 7)) & 1) != 0; }
  // Returns a bit for each value that is not null, or nullptr if none is null.
  const char* validity() const {
    return array_->null_count != 0 && array_->n_buffers > 0 ? buffer(0) : nullptr;
  }
  // Does not look into a dictionary or a struct.
  bool IsNull(int64_t i) const {
    return kind() == Layout::Kind::kNull ||
           (validity() != nullptr && !BitAt(validity(), offset() + i));
  }

  // Returns an offset, a size or a time, of the layout's width.
  int64_t IntegerAt(int64_t i, int64_t number = 1) const {
    const char* const at = buffer(number) + ((offset() + i) * layout_->width);
    return layout_->width == 4 ? Load<int32_t>(at) : Load<int64_t>(at);
  }
  // Returns where the items of a list are in its child.
  Range ItemsAt(int64_t i) const {
    if (kind() == Layout::Kind::kFixedList) {
      return {(offset() + i) * layout_->width, (offset() + i + 1) * layout_->width};
    }
    const int64_t first = IntegerAt(i);
    return {first, kind() == Layout::Kind::kListView ? first + IntegerAt(i, 2) : IntegerAt(i + 1)};
  }
  // Returns where a dictionary's value is in its child.
  Result<int64_t> IndexAt(int64_t i) const;
  // Fails if a str is not UTF-8.
  Status ReadText(int64_t i, std::string_view* text) const;
  // Writes a bool, a number or a time of the layout's dtype.
  Status ReadNumber(int64_t i, char* out) const;
  // Adds any value, with all that it holds.
  Status ReadObject(int64_t i, object::Writer* out) const;

 private:
  std::string_view BytesAt(int64_t i) const;
  Status ReadScalar(int64_t i, object::Writer* out) const;
  Status ReadStruct(int64_t i, object::Writer* out) const;
  Status ReadMap(int64_t i, object::Writer* out) const;
  Status ReadFixedList(int64_t first, size_t axis, object::Writer* out) const;

  const Layout* layout_;
  const CArray* array_;
};

}  // namespace rowtree::arrow
