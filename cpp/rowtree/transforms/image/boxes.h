// The bounding boxes of one image.
#pragma once

#include <array>

#include "rowtree/data/column.h"
#include "rowtree/transforms/image/warp.h"

namespace rowtree::vision {

// Each box is x0, y0, x1, y1, in pixels. None is ever removed, so that labels stay in line.
class Boxes {
 public:
  // Reads a value of the shape [N, 4] or [4].
  static Result<Boxes> Of(const Column& column, int64_t row);

  // Makes each box the bounds of what `map` makes of its part within `before`, clipped to `after`.
  void Move(Size before, const Affine& map, Size after);

  // Returns a column of one row. Float64 stays so, and all else becomes float32.
  Result<Column> Finish() const;

 private:
  std::vector<std::array<double, 4>> boxes_;
  bool single_ = false;
  DType dtype_ = DType::kFloat32;
};

}  // namespace rowtree::vision
