// One value of one row, as C++ consumers receive it.
#pragma once

#include "rowtree/data/column.h"

namespace rowtree {

// A view of one row of a column. It keeps its memory alive, and the views that it returns are valid
// as long as it is. The tensors that an iterator delivers overlap no source and no other row.
class Tensor {
 public:
  Tensor() = default;
  Tensor(const Column& column, int64_t row) : column_(column.Slice(row, 1)) {}

  DType dtype() const { return column_.dtype(); }
  ShapeView shape() const { return column_.shape(0); }
  int64_t size() const { return column_.elements(0); }

  // These say whether the whole value is null, and whether its element `i` is.
  bool null() const { return column_.IsNull(0); }
  bool null(int64_t i) const { return column_.IsNullElement(column_.start(0) + i); }

  // `T` must be the C++ type of `dtype`.
  template <typename T>
  std::span<T> numbers() const {
    return column_.numbers<T>(0);
  }
  // An object comes as the bytes that an `object::View` reads.
  std::string_view text(int64_t i = 0) const { return column_.element(column_.start(0) + i); }

 private:
  Column column_;
};

}  // namespace rowtree
