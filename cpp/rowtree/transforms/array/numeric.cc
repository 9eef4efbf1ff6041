// Cast and OneHot, which compute new values.
#include "rowtree/transforms/array/numeric.h"

#include "rowtree/data/cast.h"
#include "rowtree/transforms/rebuild.h"

namespace rowtree::transforms {
namespace {

class CastTransform : public Transform {
 public:
  explicit CastTransform(DType dtype) : dtype_(dtype) {}

  std::string Identify() const override { return Cat("Cast('", dtype_, "')"); }
  bool opaque() const override { return true; }
  bool elementwise() const override { return dtype_ != DType::kObject; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckCast(input.dtype, dtype_));
    if (input.dtype == dtype_) return input;
    return ValueType{dtype_, dtype_ == DType::kObject ? Shape() : input.shape};
  }

  Status Apply(const Column& input, const Draws& /*draws*/, Column* out) const override {
    return CastColumn(input, dtype_, out);
  }

 private:
  DType dtype_;
};

class OneHotTransform : public Transform {
 public:
  OneHotTransform(int64_t classes, std::optional<DType> dtype) : classes_(classes), dtype_(dtype) {}

  std::string Identify() const override {
    return Cat("OneHot(", classes_, dtype_ ? Cat(", '", *dtype_, "'") : "", ")");
  }
  bool elementwise() const override { return true; }

  Result<ValueType> Infer(const ValueType& input) const override {
    if (!IsInteger(input.dtype)) return NotLabels(input.dtype);
    ValueType type{dtype_.value_or(input.dtype), {}};
    RT_TRY(OutputShape(input.shape, &type.shape));
    return type;
  }

  Status Apply(const Column& input, const Draws& /*draws*/, Column* out) const override {
    const DType dtype = dtype_.value_or(input.dtype());
    const bool is_signed = input.dtype() != DType::kUInt64;
    Column labels;
    Column one;
    if (IsInteger(input.dtype())) {
      RT_TRY(CastColumn(input, is_signed ? DType::kInt64 : DType::kUInt64, &labels));
      RT_TRY(CastColumn(NumberScalar(DType::kBool, true), dtype, &one));
    }
    const auto plan = [&](ShapeView from, Shape* to) { return OutputShape(from, to); };
    const auto fill = [&](int64_t row, ShapeView /*shape*/, ColumnBuilder* builder) -> Status {
      if (input.elements(row) == 0) return {};  // An empty list may come with any dtype.
      if (!IsInteger(input.dtype())) return NotLabels(input.dtype());
      for (const int64_t label : labels.numbers<int64_t>(row)) {
        if (label < 0 || label >= classes_) {
          const std::string text = is_signed ? ToText(label) : ToText(static_cast<uint64_t>(label));
          return Status::Invalid("label ", text, " is not in 0 to ", classes_ - 1,
                                 ": correct the label or num_classes");
        }
        char* flags = builder->AddNumbers(classes_);
        std::memset(flags, 0, classes_ * ItemSize(dtype));
        CopyBytes(one.bytes(0), flags + (label * ItemSize(dtype)));
      }
      return {};
    };
    return Rebuild(input, ColumnBuilder(dtype, input.rank() + 1), plan, fill, out);
  }

 private:
  Status OutputShape(ShapeView labels, Shape* shape) const {
    shape->assign(labels.begin(), labels.end());
    shape->push_back(classes_);
    return CheckShape(*shape, kMaxRank);
  }

  static Status NotLabels(DType dtype) {
    return Status::Unsupported("labels must be integers, not ", dtype, ": convert them first");
  }

  int64_t classes_;
  std::optional<DType> dtype_;
};

}  // namespace

Result<TransformPtr> Cast(DType dtype) { return std::make_shared<CastTransform>(dtype); }

Result<TransformPtr> OneHot(int64_t num_classes, std::optional<DType> dtype) {
  if (num_classes < 1 || num_classes > kMaxElements) {
    return Status::Invalid("num_classes must be 1 to ", kMaxElements, ", not ", num_classes);
  }
  if (dtype && IsVariable(*dtype)) {
    return Status::Unsupported("OneHot needs a dtype of numbers, not ", *dtype);
  }
  return std::make_shared<OneHotTransform>(num_classes, dtype);
}

}  // namespace rowtree::transforms
