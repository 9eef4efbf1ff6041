// The bounding boxes of one image.
#pragma once

#include <array>

#include "rowtree/data/object.h"
#include "rowtree/transforms/image/warp.h"

namespace rowtree::vision {

// Each box is x0, y0, x1, y1, in pixels. None is ever removed, so that labels stay in line.
class Boxes {
 public:
  // Reads a value of the shape [N, 4] or [4], which may be lists as in JSON. A null is no boxes.
  static Result<Boxes> Of(const Column& column, int64_t row);

  // Makes each box the bounds of what `map` makes of its part within `before`, clipped to `after`.
  void Move(Size before, const Affine& map, Size after);

  // Returns a column of one row, of float32.
  Result<Column> Finish() const;

 private:
  Status ReadArray(const Column& value);
  Status ReadObject(object::View value);

  std::vector<std::array<double, 4>> boxes_;
  bool single_ = false;
};

}  // namespace rowtree::vision
