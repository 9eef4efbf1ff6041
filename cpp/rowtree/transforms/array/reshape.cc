// Reshape and DecodeRaw, which reinterpret a column's memory without copying it.
#include "rowtree/data/cast.h"
#include "rowtree/transforms/array/numeric.h"

namespace rowtree::transforms {
namespace {

// Reshapes rows to `pattern`, and stops before the first row that does not fit it.
Column ReshapeWhileFitting(const Column& input, ShapeView pattern) {
  Shape shape;
  int64_t same_size = input.ragged() ? 0 : input.size();
  while (same_size < input.size() && input.elements(same_size) == input.elements(0)) ++same_size;
  if (!FitShape(pattern, same_size > 0 ? input.elements(0) : 0, &shape)) {
    return input.Reshaped(0, shape);
  }
  if (same_size == input.size() || CountVarying(pattern) == 0)
    return input.Reshaped(same_size, shape);

  ArrayBuilder<int64_t> shapes;
  int64_t rows = 0;
  for (; rows < input.size() && FitShape(pattern, input.elements(rows), &shape); ++rows) {
    shapes.Append(shape);
  }
  return input.Reshaped(rows, pattern.size(), std::move(shapes).Finish());
}

class ReshapeTransform : public Transform {
 public:
  explicit ReshapeTransform(Shape shape) : shape_(std::move(shape)) {}

  std::string Identify() const override { return Cat("Reshape(", ShapeText(shape_), ")"); }
  bool opaque() const override { return true; }

  Result<ValueType> Infer(const ValueType& input) const override {
    ValueType type{input.dtype, shape_};
    const int64_t fixed = NumElements(input.shape);
    const bool fits = CountVarying(input.shape) == 0 || fixed == 0
                          ? FitShape(shape_, fixed, &type.shape)
                          : CountVarying(shape_) > 0 || NumElements(shape_) % fixed == 0;
    if (!fits) return Mismatch(input.shape);
    return type;
  }

  Status Apply(const Column& input, const Draws& /*draws*/, Column* out) const override {
    *out = ReshapeWhileFitting(input, shape_);
    return out->size() == input.size() ? Status() : Mismatch(input.shape(out->size()));
  }

 private:
  Status Mismatch(ShapeView shape) const {
    return Status::Invalid("cannot reshape ", ShapeText(shape), " to ", ShapeText(shape_),
                           ": keep the number of elements, with None for a length that varies");
  }

  Shape shape_;
};

// Views the first `rows` bytes values as lists of numbers. It copies only if they are misaligned.
Column ViewAsNumbers(const Column& input, int64_t rows, DType dtype) {
  const std::string_view bytes = input.bytes(0, rows);
  const bool aligned = reinterpret_cast<uintptr_t>(bytes.data()) % ItemSize(dtype) == 0;
  const Array<char>& memory = input.memory();
  const Column flat(dtype, 0, {},
                    aligned ? memory.Slice(bytes.data() - memory.data(), std::ssize(bytes))
                            : Array<char>::CopyOf(bytes));
  Array<int64_t> lengths(rows);
  for (int64_t row = 0; row < rows; ++row) {
    lengths[row] = std::ssize(input.bytes(row)) / ItemSize(dtype);
  }
  return flat.Reshaped(rows, 1, std::move(lengths));
}

class DecodeRawTransform : public Transform {
 public:
  DecodeRawTransform(DType dtype, Shape shape) : dtype_(dtype), shape_(std::move(shape)) {}

  std::string Identify() const override {
    return Cat("DecodeRaw('", dtype_, "', ", ShapeText(shape_), ")");
  }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckOneValue(input.dtype, input.shape));
    return ValueType{dtype_, shape_};
  }

  Status Apply(const Column& input, const Draws& /*draws*/, Column* out) const override {
    Status status;
    int64_t rows = 0;
    while (rows < input.size() && (status = CheckRow(input, rows)).ok()) ++rows;
    // Any byte but 0 is true, and NumPy expects it to be 1.
    const DType stored = dtype_ == DType::kBool ? DType::kUInt8 : dtype_;
    const Column numbers = ReshapeWhileFitting(ViewAsNumbers(input, rows, stored), shape_);
    RT_TRY(CastColumn(numbers, dtype_, out));
    return out->size() == rows ? status : Mismatch(input.bytes(out->size()));
  }

 private:
  static Status CheckOneValue(DType dtype, ShapeView shape) {
    if (dtype != DType::kBytes) {
      return Status::Unsupported("DecodeRaw needs bytes, not ", dtype, ": read it as 'bytes'");
    }
    if (NumElements(shape) == 1) return {};
    return Status::Invalid("DecodeRaw needs one bytes value, not shape ", ShapeText(shape),
                           ": pick one with Slice");
  }

  Status CheckRow(const Column& input, int64_t row) const {
    RT_TRY(CheckOneValue(input.dtype(), input.shape(row)));
    const std::string_view bytes = input.bytes(row);
    return bytes.size() % ItemSize(dtype_) == 0 ? Status() : Mismatch(bytes);
  }

  Status Mismatch(std::string_view bytes) const {
    return Status::Invalid(bytes.size(), " bytes do not fit ", ValueType{dtype_, shape_},
                           ": check the dtype and the shape");
  }

  DType dtype_;
  Shape shape_;
};

}  // namespace

Result<TransformPtr> Reshape(Shape shape) {
  RT_TRY(CheckShape(shape, 1));
  return std::make_shared<ReshapeTransform>(std::move(shape));
}

Result<TransformPtr> DecodeRaw(DType dtype, Shape shape) {
  if (IsVariable(dtype))
    return Status::Unsupported("DecodeRaw needs a dtype of numbers, not ", dtype);
  RT_TRY(CheckShape(shape, 1));
  return std::make_shared<DecodeRawTransform>(dtype, std::move(shape));
}

}  // namespace rowtree::transforms
