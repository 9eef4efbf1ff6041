// PadTo, which pads or truncates arrays to a shape.
#include "rowtree/data/cast.h"
#include "rowtree/transforms/array/numeric.h"
#include "rowtree/transforms/rebuild.h"

namespace rowtree::transforms {
namespace {

// Copies rows of a column, padded or truncated to a shape.
class Padder {
 public:
  Padder(const Column& input, const std::optional<Column>& value) : input_(input) {
    if (!value) return;
    ColumnBuilder copies(value->dtype(), 0);
    for (int64_t i = 0; i < kCopies; ++i) copies.AddRows(*value, 0);
    padding_ = std::move(copies).Finish();
  }

  void AddRow(int64_t row, ShapeView to, ColumnBuilder* out) const {
    if (input_.elements(row) == 0 || NumElements(to) == 0) return AddPadding(NumElements(to), out);
    if (to.empty()) return out->AddElements(input_, input_.start(row), 1);
    AddBlock(input_.start(row), input_.shape(row), to, out);
  }

 private:
  static constexpr int64_t kCopies = 128;  // So that padding is copied in runs.

  void AddBlock(int64_t first, ShapeView from, ShapeView to, ColumnBuilder* out) const {
    const ShapeView inner_from = from.subspan(1);
    const ShapeView inner_to = to.subspan(1);
    const int64_t stride = NumElements(inner_from);
    const int64_t kept = std::min(from[0], to[0]);
    if (SameShape(inner_from, inner_to)) {
      out->AddElements(input_, first, kept * stride);
    } else {
      for (int64_t i = 0; i < kept; ++i) AddBlock(first + (i * stride), inner_from, inner_to, out);
    }
    AddPadding((to[0] - kept) * NumElements(inner_to), out);
  }

  void AddPadding(int64_t count, ColumnBuilder* out) const {
    if (padding_.size() == 0) return out->AddBlanks(count);
    out->PeekNumbers(count);  // One allocation, which fails at once if it is too large.
    for (; count > 0; count -= kCopies) out->AddElements(padding_, 0, std::min(count, kCopies));
  }

  const Column& input_;
  Column padding_;  // No rows if the padding is blank.
};

class PadTransform : public Transform {
 public:
  PadTransform(Shape shape, std::optional<Column> value, bool truncate)
      : shape_(std::move(shape)), value_(std::move(value)), truncate_(truncate) {}

  std::string Identify() const override {
    return Cat("PadTo(", ShapeText(shape_), value_ ? ", value=" + ScalarText(*value_) : "",
               truncate_ ? ", truncate=True" : "", ")");
  }
  bool opaque() const override { return true; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(ValueAs(input.dtype).status());
    ValueType type{input.dtype, {}};
    RT_TRY(OutputShape(input.shape, &type.shape));
    return type;
  }

  Status Apply(const Column& input, const Draws& /*draws*/, Column* out) const override {
    // An empty list may have any dtype. If the pad value cannot be cast to it, the value's is used.
    const bool other_kind = value_ && input.dtype() != DType::kObject &&
                            IsText(value_->dtype()) != IsText(input.dtype());
    const DType dtype = other_kind ? value_->dtype() : input.dtype();
    const Result<std::optional<Column>> value = ValueAs(dtype);
    const Padder padder(input, value.ok() ? *value : std::nullopt);
    const auto plan = [&](ShapeView from, Shape* to) {
      return value.ok() ? OutputShape(from, to) : value.status();
    };
    const auto fill = [&](int64_t row, ShapeView shape, ColumnBuilder* builder) {
      if (other_kind && input.elements(row) > 0) return ValueAs(input.dtype()).status();
      padder.AddRow(row, shape, builder);
      return Status();
    };
    return Rebuild(input, ColumnBuilder(dtype, shape_.size()), plan, fill, out);
  }

 private:
  Result<std::optional<Column>> ValueAs(DType dtype) const {
    if (!value_) return std::nullopt;
    Result<Column> cast = CastExactly(*value_, dtype);
    if (cast.ok()) return std::move(*cast);
    return cast.status().At("cannot pad ", dtype, " with ", ScalarText(*value_));
  }

  Status OutputShape(ShapeView from, Shape* to) const {
    const auto refuse = [&](std::string_view remedy) {
      return Status::Invalid("cannot pad shape ", ShapeText(from), " to ", ShapeText(shape_), ": ",
                             remedy);
    };
    if (from.size() != shape_.size()) return refuse("give a length or None for each dimension");
    *to = shape_;
    for (size_t i = 0; i < from.size(); ++i) {
      if (shape_[i] == kVaries) (*to)[i] = from[i];
      if (from[i] > (*to)[i] && !truncate_) return refuse("pad to more, or pass truncate=True");
    }
    return CheckShape(*to, kMaxRank);
  }

  Shape shape_;
  std::optional<Column> value_;
  bool truncate_;
};

}  // namespace

Result<TransformPtr> PadTo(Shape shape, std::optional<Column> value, bool truncate) {
  RT_TRY(CheckShape(shape, kMaxRank));
  if (value && value->rank() == 0 && value->dtype() == DType::kObject) {
    return Status::Invalid("the value to pad with must be a number or text, not ",
                           ScalarText(*value));
  }
  if (value && (value->size() != 1 || value->rank() != 0)) {
    return Status::Invalid("the value to pad with must be one scalar, not an array of ",
                           value->elements(0, value->size()));
  }
  return std::make_shared<PadTransform>(std::move(shape), std::move(value), truncate);
}

}  // namespace rowtree::transforms
