#include "rowtree/transforms/text/cells.h"

#include "rowtree/data/cast.h"

namespace rowtree::transforms {
namespace {

Status CheckOneText(DType dtype, ShapeView shape) {
  if (!IsText(dtype)) return Status::Unsupported("it needs text, not ", dtype, ": use Cast");
  if (NumElements(shape) == 1) return {};
  return Status::Invalid("it needs one text, not shape ", ShapeText(shape),
                         ": pick one with Slice");
}

Status DecodeTexts(const Column& cells, const CellType& type, Column* out) {
  CellDecoder decoder(type, cells.size());
  Status status;
  for (int64_t row = 0; row < cells.size() && status.ok(); ++row) {
    status = CheckOneText(cells.dtype(), cells.shape(row));
    if (status.ok()) status = decoder.Add(cells.bytes(row));
  }
  *out = std::move(decoder).Finish();
  return status;
}

Status EncodeTexts(const Column& values, Column* out) {
  ColumnBuilder builder(DType::kStr, 0);
  std::string text;
  Status status;
  for (int64_t row = 0; row < values.size(); ++row) {
    if (status = EncodeCell(values, row, &text); !status.ok()) break;
    builder.AddText(text);
    builder.EndRows({});
  }
  *out = std::move(builder).Finish();
  return status;
}

Status FitValue(ShapeView from, const CellType& type, Shape* shape) {
  const int64_t count = NumElements(from);
  return FitCell(type, count, from.size() > 1 && count > 0 ? from.back() : kVaries, shape);
}

Status Convert(const Column& values, const CellType& type, Column* out) {
  // Integers are range-checked by any cast.
  const auto cast = [&](const Column& part) -> Result<Column> {
    if (IsFloat(part.dtype()) || type.dtype == DType::kBool) return CastExactly(part, type.dtype);
    Column made;
    RT_TRY(CastColumn(part, type.dtype, &made));
    return made;
  };
  const Result<Column> whole = cast(values);
  Shape shape;
  if (whole.ok() && !values.ragged() && FitValue(values.shape(0), type, &shape).ok()) {
    *out = whole->Reshaped(values.size(), shape);
    return {};
  }
  ColumnBuilder builder(type.dtype, type.shape.size());
  const auto add = [&](int64_t row) -> Status {
    RT_TRY(FitValue(values.shape(row), type, &shape));
    RT_ASSIGN(const Column one, whole.ok() ? whole->Slice(row, 1) : cast(values.Slice(row, 1)));
    builder.AddElements(one, one.start(0), one.elements(0));
    builder.EndRows(shape);
    return {};
  };
  Status status;
  for (int64_t row = 0; row < values.size() && status.ok(); ++row) status = add(row);
  *out = std::move(builder).Finish();
  return status;
}

class DecodeTransform : public Transform {
 public:
  explicit DecodeTransform(CellType type) : type_(std::move(type)) {}

  std::string Identify() const override {
    return Cat(type_.base64 ? "DecodeBase64('" : "ParseNumbers('", type_.dtype, "', ",
               ShapeText(type_.shape), ")", FillText(type_));
  }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckOneText(input.dtype, input.shape).At(Describe()));
    return ValueType{type_.dtype, type_.shape};
  }

  Status Apply(const Column& input, const Draws& /*draws*/, Column* out) const override {
    return DecodeTexts(input, type_, out);
  }

 private:
  CellType type_;
};

class EncodeTransform : public Transform {
 public:
  std::string Identify() const override { return "encode_cells()"; }

  Result<ValueType> Infer(const ValueType& /*input*/) const override {
    return ValueType{DType::kStr, {}};
  }

  Status Apply(const Column& input, const Draws& /*draws*/, Column* out) const override {
    return EncodeTexts(input, out);
  }
};

Result<TransformPtr> MakeDecoder(CellType type, const std::optional<Column>& fill) {
  RT_TRY(CheckCellType(type));
  if (fill) RT_TRY(SetFill(*fill, &type).At("fill_null"));
  return std::make_shared<DecodeTransform>(std::move(type));
}

}  // namespace

Result<TransformPtr> ParseNumbers(DType dtype, Shape shape, const std::optional<Column>& fill) {
  if (IsVariable(dtype)) {
    return Status::Unsupported("ParseNumbers needs a dtype of numbers, not ", dtype);
  }
  return MakeDecoder({{dtype, std::move(shape)}}, fill);
}

Result<TransformPtr> DecodeBase64(DType dtype, Shape shape, const std::optional<Column>& fill) {
  if (dtype == DType::kObject) {
    return Status::Unsupported("DecodeBase64 needs a dtype of numbers or text, not ", dtype);
  }
  if (IsText(dtype) && shape == Shape{kVaries}) shape.clear();
  return MakeDecoder({{dtype, std::move(shape)}, true}, fill);
}

TransformPtr EncodeCells() { return std::make_shared<EncodeTransform>(); }

Status DecodeCells(const Column& cells, const CellType& type, Column* out) {
  const bool packed = IsText(cells.dtype()) && cells.rank() == 0;
  return packed ? DecodeTexts(cells, type, out) : Convert(cells, type, out);
}

}  // namespace rowtree::transforms
