#include "rowtree/transforms/image/boxes.h"

#include <cmath>

#include "rowtree/base/bytes.h"
#include "rowtree/data/cast.h"
#include "rowtree/data/nulls.h"
#include "rowtree/data/schema.h"

namespace rowtree::vision {
namespace {

using Corners = std::array<double, 4>;

Corners Clipped(Corners box, Size image) {
  for (size_t i = 0; i < box.size(); ++i) {
    box[i] = std::clamp(box[i], 0.0, static_cast<double>(i % 2 == 0 ? image.width : image.height));
  }
  return box;
}

bool HasArea(const Corners& box) { return box[0] < box[2] && box[1] < box[3]; }

std::string BoxText(const Corners& box) {
  return Cat("[", Join(box, [](double x) { return Cat(x); }), "]");
}

// A real box may be cropped down to a corner, but hardly lies inside the first pixel.
bool LooksRelative(const Corners& box) {
  return std::ranges::min(box) > 0 && std::ranges::max(box) < 1;
}

}  // namespace

Result<Boxes> Boxes::Of(const Column& column, int64_t row) {
  const ShapeView shape = column.shape(row);
  const bool is_numbers = IsInteger(column.dtype()) || IsFloat(column.dtype());
  const bool is_empty = !shape.empty() && shape[0] == 0;
  if (!is_empty && (!is_numbers || shape.empty() || shape.size() > 2 || shape.back() != 4)) {
    return Status::Invalid("boxes are numbers in a shape of [N, 4], and this is ",
                           ValueType{column.dtype(), {shape.begin(), shape.end()}},
                           ": give each as x0, y0, x1, y1");
  }
  Boxes boxes;
  if (column.dtype() == DType::kFloat64) boxes.dtype_ = DType::kFloat64;
  if (is_empty) return boxes;
  const Column given = column.Slice(row, 1);
  if (FindNull(given, Holder::kPlainValues) == 0) {
    return Status::DataError("a box holds a null: call fill_null() first");
  }
  Column numbers;
  RT_TRY(CastColumn(given, DType::kFloat64, &numbers));
  boxes.single_ = shape.size() == 1;
  boxes.boxes_.resize(numbers.elements(0) / 4);
  CopyBytes(numbers.bytes(0), reinterpret_cast<char*>(boxes.boxes_.data()));
  for (const Corners& box : boxes.boxes_) {
    if (box[0] <= box[2] && box[1] <= box[3]) continue;
    return Status::Misuse("the box ", BoxText(box), " is not x0, y0, x1, y1: if it has a width ",
                          "and a height, as in COCO, add x0 and y0 to them first");
  }
  if (std::ranges::all_of(boxes.boxes_, LooksRelative)) {
    return Status::Misuse("the box ", BoxText(boxes.boxes_[0]), " is in shares of the image: ",
                          "multiply it by the width and the height first");
  }
  return boxes;
}

void Boxes::Move(Size before, const Affine& map, Size after) {
  for (Corners& box : boxes_) {
    const Corners shown = Clipped(box, before);
    // Turning a mere line would give it an area again.
    const bool turns = map.x.y != 0 || map.y.x != 0;
    const auto [x0, y0, x1, y1] =
        turns && !HasArea(shown) ? Corners{shown[0], shown[1], shown[0], shown[1]} : shown;
    const auto [left, right] =
        std::minmax({map.x(x0, y0), map.x(x1, y0), map.x(x0, y1), map.x(x1, y1)});
    const auto [top, bottom] =
        std::minmax({map.y(x0, y0), map.y(x1, y0), map.y(x0, y1), map.y(x1, y1)});
    box = Clipped({left, top, right, bottom}, after);
  }
}

Result<Column> Boxes::Finish() const {
  const Shape shape = single_ ? Shape{4} : Shape{std::ssize(boxes_), 4};
  Column numbers;
  RT_TRY(CastColumn({DType::kFloat64, 1, shape, Array<Corners>::CopyOf(boxes_).AsBytes()}, dtype_,
                    &numbers));
  return numbers;
}

}  // namespace rowtree::vision
