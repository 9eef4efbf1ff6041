#include "rowtree/formats/tfrecord/feature.h"

#include "rowtree/data/cast.h"
#include "rowtree/data/column_builder.h"

namespace rowtree {
namespace {

using example::Kind;

constexpr size_t kMaxSurveyed = 1'000'000;

Result<Column> FitFallback(const Column& given, const Feature& feature) {
  if (feature.padded()) return Status::Invalid("a padded sequence takes no default");
  RT_ASSIGN(const Column values, CastExactly(given, feature.dtype));
  ColumnBuilder filled(feature.dtype, feature.shape.size());
  const int64_t copies = values.rank() == 0 ? NumElements(feature.shape) : 1;
  filled.ReserveBytes(copies * std::ssize(values.bytes(0)));  // A mistaken shape fails at once.
  for (int64_t i = 0; i < copies; ++i) {
    filled.AddElements(values, values.start(0), values.elements(0));
  }
  Shape shape;
  if (!FitShape(feature.shape, copies * values.elements(0), &shape)) {
    return Status::Invalid("its ", values.elements(0), " values do not fit shape ",
                           ShapeText(feature.shape));
  }
  filled.EndRows(shape);
  return std::move(filled).Finish();
}

}  // namespace

Kind Feature::stored_kind() const {
  if (raw || IsText(dtype)) return Kind::kBytes;
  return IsFloat(dtype) ? Kind::kFloat : Kind::kInt64;
}

Result<Feature> Normalized(Feature feature) {
  const Shape& shape = feature.shape;
  const bool varying_steps = shape.size() >= 2 && shape[0] == kVaries && shape[1] == kVaries;
  RT_TRY(CheckShape(shape, feature.sequence && varying_steps ? 2 : 1));
  if (feature.sequence && shape.empty()) {
    return Status::Invalid("a sequence's shape starts with its steps: use [None], not []");
  }
  if (feature.dtype == DType::kObject) {
    return Status::Invalid("TFRecord holds no objects: use a dtype of numbers, 'str' or 'bytes'");
  }
  if (feature.raw && IsText(feature.dtype)) {
    return Status::Invalid(Cat(Argument{"raw", "True"}), " needs a dtype of numbers, not ",
                           feature.dtype);
  }
  if (feature.fallback) {
    Result<Column> fallback = FitFallback(*feature.fallback, feature);
    RT_TRY(fallback.status().At("default"));
    feature.fallback = std::move(*fallback);
  }
  return feature;
}

Result<Schema> SchemaOf(const std::vector<Feature>& features) {
  NameList names;
  Schema schema;
  for (const Feature& feature : features) {
    names.push_back(feature.name);
    schema.columns.emplace_back(ValueType{feature.dtype, feature.shape});
    if (feature.padded()) {
      names.push_back(feature.lengths_name());
      schema.columns.emplace_back(ValueType{DType::kInt64, {kVaries}});
    }
  }
  RT_ASSIGN(schema.names, Names::Make(std::move(names)));
  return schema;
}

void FeatureSurvey::Add(std::string_view record) {
  example::Values values;
  example::ForEachEntry(record, example::kContext, [&](std::string_view key, auto entry) {
    if (values.ReadEntry(entry)) Note(key, values.kind(), /*sequence=*/false);
    return true;
  });
  example::ForEachEntry(record, example::kFeatureLists, [&](std::string_view key, auto entry) {
    return example::ForEachStep(entry, [&](std::string_view step) {
      if (values.ReadStep(step)) Note(key, values.kind(), /*sequence=*/true);
      return true;
    });
  });
}

void FeatureSurvey::Note(std::string_view name, Kind kind, bool sequence) {
  if (kind == Kind::kNone || found_.size() > kMaxSurveyed || found_.contains(name)) return;
  if (FindInvalidUtf8(name) != std::string_view::npos) return;  // No column can have this name.
  constexpr std::array kDTypes = {DType::kBytes, DType::kFloat32, DType::kInt64};
  found_.emplace(name, Feature{.name = std::string(name),
                               .dtype = kDTypes[static_cast<size_t>(kind) - 1],
                               .shape = Shape(sequence ? 2 : 1, kVaries),
                               .sequence = sequence});
}

Result<std::vector<Feature>> FeatureSurvey::features() const {
  if (found_.size() > kMaxSurveyed) {
    return Status::DataError("the first records have more features than the limit of ",
                             kMaxSurveyed, ": pass the features to read");
  }
  std::vector<Feature> features;
  features.reserve(found_.size());
  for (const auto& [name, feature] : found_) features.push_back(feature);
  return features;
}

}  // namespace rowtree
