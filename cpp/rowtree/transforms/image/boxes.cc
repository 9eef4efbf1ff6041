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

// A real box may be cropped down to the image's corner, but hardly lies inside the first pixel.
bool LooksRelative(const Corners& box) {
  return std::ranges::min(box) >= 0 && std::ranges::max(box) <= 1 && HasArea(box) &&
         box[0] + box[1] > 0;
}

// Returns the value if it is a list of four numbers.
std::optional<Corners> CornersOf(object::View value) {
  using enum object::Kind;
  if (value.kind() != kList || value.CountItems() != 4) return std::nullopt;
  Corners box{};
  for (size_t i = 0; const object::View item : value) {
    if (item.kind() != kInt && item.kind() != kFloat) return std::nullopt;
    box[i++] =
        item.kind() == kInt ? static_cast<double>(item.number<int64_t>()) : item.number<double>();
  }
  return box;
}

Status NotBoxes(const auto& what) {
  return Status::Invalid("boxes are numbers in a shape of [N, 4], and this is ", what,
                         ": map a function that gives each as x0, y0, x1, y1");
}

}  // namespace

Result<Boxes> Boxes::Of(const Column& column, int64_t row) {
  Boxes boxes;
  if (column.IsNull(row)) return boxes;
  const bool is_object = column.dtype() == DType::kObject && column.rank() == 0;
  RT_TRY(is_object ? boxes.ReadObject(object::View(column.bytes(row)))
                   : boxes.ReadArray(column.Slice(row, 1)));
  for (const Corners& box : boxes.boxes_) {
    if (!std::ranges::all_of(box, [](double x) { return std::isfinite(x); })) {
      return Status::DataError("the box ", BoxText(box), " is not finite: filter its row out");
    }
    if (box[0] <= box[2] && box[1] <= box[3]) continue;
    return Status::Misuse("the box ", BoxText(box), " is not x0, y0, x1, y1: if it has a width ",
                          "and a height, as in COCO, add x0 and y0 to them first. If this box ",
                          "alone is wrong, filter its row out");
  }
  if (!boxes.boxes_.empty() && std::ranges::all_of(boxes.boxes_, LooksRelative)) {
    return Status::Misuse("the box ", BoxText(boxes.boxes_[0]), " is in shares of the image: ",
                          "multiply it by the width and the height first");
  }
  return boxes;
}

Status Boxes::ReadArray(const Column& value) {
  const ShapeView shape = value.shape(0);
  if (!shape.empty() && shape[0] == 0) return {};
  const bool is_numbers = IsInteger(value.dtype()) || IsFloat(value.dtype());
  if (!is_numbers || shape.empty() || shape.size() > 2 || shape.back() != 4) {
    return NotBoxes(ValueType{value.dtype(), {shape.begin(), shape.end()}});
  }
  if (FindNull(value, Holder::kPlainValues) == 0) {
    return Status::DataError("a box holds a null: call fill_null() first");
  }
  Column numbers;
  RT_TRY(CastColumn(value, DType::kFloat64, &numbers));
  single_ = shape.size() == 1;
  boxes_.resize(numbers.elements(0) / 4);
  CopyBytes(numbers.bytes(0), reinterpret_cast<char*>(boxes_.data()));
  return {};
}

Status Boxes::ReadObject(object::View value) {
  if (value.kind() == object::Kind::kArray) return ReadArray(value.ToArray());
  if (value.kind() != object::Kind::kList) return NotBoxes("no list");
  if (const std::optional<Corners> box = CornersOf(value)) {
    single_ = true;
    boxes_.push_back(*box);
    return {};
  }
  for (const object::View item : value) {
    const std::optional<Corners> box = CornersOf(item);
    if (!box) return NotBoxes("a list of something else");
    boxes_.push_back(*box);
  }
  return {};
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
  RT_TRY(CastColumn({DType::kFloat64, 1, shape, Array<Corners>::CopyOf(boxes_).AsBytes()},
                    DType::kFloat32, &numbers));
  return numbers;
}

}  // namespace rowtree::vision
