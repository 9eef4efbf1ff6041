// Slice, which indexes arrays as NumPy's basic indexing does.
#include "rowtree/transforms/array/numeric.h"
#include "rowtree/transforms/rebuild.h"

namespace rowtree::transforms {
namespace {

// A Range, once the length of its dimension is known.
struct Selection {
  int64_t first;
  int64_t count;
  int64_t step;
};

Result<Selection> Select(const Range& range, int64_t length) {
  if (range.single) {
    const int64_t index = range.start.value_or(0);
    if (index >= -length && index < length) {
      return Selection{index < 0 ? index + length : index, 1, 1};
    }
    return Status::Invalid("index ", index, " is outside a dimension of length ", length,
                           ": use a slice, or pad first");
  }
  const bool forward = range.step > 0;
  const int64_t lowest = forward ? 0 : -1;
  const int64_t highest = lowest + length;
  const auto resolve = [&](std::optional<int64_t> index, int64_t otherwise) {
    return index ? std::clamp(*index < 0 ? *index + length : *index, lowest, highest) : otherwise;
  };
  const int64_t first = resolve(range.start, forward ? lowest : highest);
  const int64_t distance = resolve(range.stop, forward ? highest : lowest) - first;
  if (forward ? distance <= 0 : distance >= 0) return Selection{0, 0, 1};
  return Selection{first, ((distance + (forward ? -1 : 1)) / range.step) + 1, range.step};
}

// Adds what `selections` keep of the array of `shape` that starts at element `first`.
void AddSelected(const Column& input, int64_t first, ShapeView shape,
                 std::span<const Selection> selections, ColumnBuilder* out) {
  if (selections.empty()) return out->AddElements(input, first, NumElements(shape));
  const Selection& outer = selections[0];
  const int64_t stride = NumElements(shape.subspan(1));
  if (selections.size() == 1 && outer.step == 1) {
    return out->AddElements(input, first + (outer.first * stride), outer.count * stride);
  }
  for (int64_t i = 0; i < outer.count; ++i) {
    const int64_t index = outer.first + (i * outer.step);
    AddSelected(input, first + (index * stride), shape.subspan(1), selections.subspan(1), out);
  }
}

std::string RangeText(const Range& range) {
  const auto text = [](std::optional<int64_t> index) { return index ? ToText(*index) : "None"; };
  if (range.single) return text(range.start);
  return Cat("slice(", text(range.start), ", ", text(range.stop),
             range.step == 1 ? "" : Cat(", ", range.step), ")");
}

class SliceTransform : public Transform {
 public:
  explicit SliceTransform(std::vector<Range> ranges) : ranges_(std::move(ranges)) {}

  std::string Identify() const override { return Cat("Slice(", Join(ranges_, RangeText), ")"); }
  bool opaque() const override { return true; }

  Result<ValueType> Infer(const ValueType& input) const override {
    ValueType type{input.dtype, {}};
    std::vector<Selection> selections;
    RT_TRY(OutputShape(input.shape, &type.shape, &selections));
    return type;
  }

  Status Apply(const Column& input, const Draws& /*draws*/, Column* out) const override {
    const size_t dropped = std::ranges::count(ranges_, true, &Range::single);
    const size_t rank = input.rank() - std::min(dropped, input.rank());
    std::vector<Selection> selections;
    const auto plan = [&](ShapeView from, Shape* to) { return OutputShape(from, to, &selections); };
    const auto fill = [&](int64_t row, ShapeView shape, ColumnBuilder* builder) {
      if (NumElements(shape) > 0) {
        AddSelected(input, input.start(row), input.shape(row), selections, builder);
      }
      return Status();
    };
    return Rebuild(input, ColumnBuilder(input.dtype(), rank), plan, fill, out);
  }

 private:
  Status OutputShape(ShapeView from, Shape* to, std::vector<Selection>* selections) const {
    if (ranges_.size() > from.size()) {
      return Status::Invalid("cannot slice ", ranges_.size(), " dimensions of shape ",
                             ShapeText(from), ": give at most one index or slice for each");
    }
    to->clear();
    selections->clear();
    for (size_t i = 0; i < from.size(); ++i) {
      int64_t length = from[i];
      if (i < ranges_.size() && length != kVaries) {
        RT_ASSIGN(selections->emplace_back(), Select(ranges_[i], length));
        length = selections->back().count;
      }
      if (i >= ranges_.size() || !ranges_[i].single) to->push_back(length);
    }
    return {};
  }

  std::vector<Range> ranges_;
};

}  // namespace

Result<TransformPtr> Slice(std::vector<Range> ranges) {
  if (ranges.size() > kMaxRank) {
    return Status::Invalid("Slice takes at most ", kMaxRank, " dimensions, not ", ranges.size());
  }
  for (const Range& range : ranges) {
    if (range.step == 0) return Status::Invalid("the step of ", RangeText(range), " must not be 0");
    if (range.single && !range.start) return Status::Invalid("a single index must not be None");
  }
  return std::make_shared<SliceTransform>(std::move(ranges));
}

}  // namespace rowtree::transforms
