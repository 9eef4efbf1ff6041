#include "rowtree/transforms/image/image_step.h"

#include "rowtree/data/column_builder.h"
#include "rowtree/data/job_budget.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree::vision {
namespace {

// These errors are mistakes in the pipeline, so on_error="skip" must not treat them as bad rows.
Status AsMisuse(const Status& status) {
  return status.ok() ? status : Status::Misuse(status.message());
}

class ImageChain : public Transform {
 public:
  struct Link {
    std::shared_ptr<const ImageStep> step;
    std::optional<uint64_t> seed = std::nullopt;  // Set when the step is fused.
    bool checked = true;
  };

  explicit ImageChain(std::vector<Link> links) : links_(std::move(links)) {}

  const std::vector<Link>& links() const { return links_; }

  std::string Identify() const override {
    return Join(links_, [](const Link& link) { return link.step->Identify(); });
  }
  std::string Describe() const override {
    return Join(links_, [](const Link& link) { return link.step->Describe(); });
  }
  bool random() const override {
    return std::ranges::any_of(links_, [](const Link& link) { return link.step->random(); });
  }

  bool type_varies() const override {
    return std::ranges::any_of(links_, [](const Link& link) { return link.step->type_varies(); });
  }
  // Only Decode takes objects, and its input has no null elements.
  bool opaque() const override { return links_[0].step->Infer({DType::kObject, {}}).ok(); }

  Result<ValueType> Infer(const ValueType& input) const override {
    ValueType type = input;
    for (const Link& link : links_) {
      RT_ASSIGN(ValueType next, link.step->Infer(type));
      if (link.step->type_varies()) return next;
      if (link.checked) RT_TRY(link.step->CheckType(type));
      type = std::move(next);
    }
    return type;
  }

  TransformPtr Fuse(uint64_t seed, const Transform& next, uint64_t next_seed) const override {
    const auto* chain = dynamic_cast<const ImageChain*>(&next);
    if (chain == nullptr) return nullptr;
    std::vector<Link> all;
    all.reserve(links_.size() + chain->links_.size());
    for (const Link& link : links_)
      all.push_back({link.step, link.seed.value_or(seed), link.checked});
    for (const Link& link : chain->links_)
      all.push_back({link.step, link.seed.value_or(next_seed), link.checked});
    return std::make_shared<ImageChain>(std::move(all));
  }

  Status Apply(const Column& input, const Draws& draws, Column* out) const override {
    std::optional<ColumnBuilder> builder;
    const int64_t budget = JobBudget::Current();
    Status status;
    for (int64_t row = 0; row < input.size() && status.ok(); ++row) {
      if (builder) status = CheckBudget(builder->ByteSize(), budget);
      if (status.ok()) status = AddRow(input, row, draws, &builder);
    }
    *out = builder ? std::move(*builder).Finish() : Column();
    return status;
  }

 private:
  Status AddRow(const Column& input, int64_t row, const Draws& draws,
                std::optional<ColumnBuilder>* made) const {
    constexpr int64_t kMaxReserved = int64_t{1} << 30;  // The first row is only a hint.
    RT_TRY(CheckInterrupt());
    Scene scene{{LazyImage(input, row)}};
    for (const Link& link : links_) {
      const uint64_t key = draws.ids[row].Key(link.seed.value_or(draws.seed));
      RT_TRY(RunStep(*link.step, key, link.checked, &scene));
    }
    LazyImage& image = scene.images[0];
    const auto& [dtype, shape, declared] = image.type();
    const int64_t elements = NumElements(shape);
    if (!*made) {
      made->emplace(dtype, shape.size())
          .ReserveBytes(std::min(elements * ItemSize(dtype) * input.size(), kMaxReserved));
    }
    RT_TRY(image.WriteTo((*made)->AddNumbers(elements)));
    (*made)->EndRows(shape);
    return {};
  }

  std::vector<Link> links_;
};

// `transform` must not be fused. An unchecked one counts as moving nothing.
Geometry GeometryOf(const TransformPtr& transform) {
  const auto* chain = dynamic_cast<const ImageChain*>(transform.get());
  if (chain == nullptr || !chain->links()[0].checked) return {};
  return chain->links()[0].step->geometry();
}

bool MovesSeveralColumns(std::span<const TransformPtr> transforms, size_t columns) {
  return columns > 1 && std::ranges::any_of(transforms, &Geometry::moves, GeometryOf);
}

// The type of a decoded file, with the size that its header gives.
std::optional<ValueType> DecodedType(const ImageChain& decode, const Column& files, int64_t row) {
  Scene scene{{LazyImage(files, row)}};
  if (!RunStep(*decode.links()[0].step, 0, /*checked=*/false, &scene).ok()) return std::nullopt;
  return scene.images[0].type();
}

}  // namespace

TransformPtr AsTransform(std::shared_ptr<const ImageStep> step) {
  return std::make_shared<ImageChain>(std::vector<ImageChain::Link>{{std::move(step)}});
}

Result<ImageSteps> StepsOf(std::span<const TransformPtr> transforms) {
  if (transforms.empty()) return Status::Invalid("give at least one transform");
  ImageSteps steps;
  for (const TransformPtr& transform : transforms) {
    const auto* chain = dynamic_cast<const ImageChain*>(transform.get());
    if (chain == nullptr) {
      return Status::Unsupported(transform->Describe(), " is no transform of single images: give ",
                                 "it a map of its own");
    }
    steps.push_back(chain->links()[0].step);
  }
  return steps;
}

Result<ValueType> InferSteps(const ImageSteps& steps, ValueType type) {
  for (const auto& step : steps) {
    RT_ASSIGN(ValueType next, step->Infer(type));
    RT_TRY(step->CheckType(type));
    type = std::move(next);
  }
  return type;
}

Status RunStep(const ImageStep& step, uint64_t key, bool checked, Scene* scene) {
  for (LazyImage& image : scene->images) {
    Status status = step.Infer(image.type()).status();
    if (status.ok() && checked) status = AsMisuse(step.CheckType(image.type()));
    if (status.ok()) continue;
    // Run unfused, the earlier steps would have reported a damaged file first.
    if (CheckImage(image.type()).ok()) RT_TRY(image.Elements().status());
    return status;
  }
  if (step.geometry().moves) {
    for (const LazyImage& mask : scene->masks) RT_TRY(CheckImage(mask.type()).At("a mask"));
    RT_TRY(scene->CheckOneSize());
    // They are clipped even if the step draws no move.
    for (Boxes& some : scene->boxes) some.Move(scene->size(), {}, scene->size());
  }
  return checked ? step.CheckAndApply(key, scene) : step.Apply(key, scene);
}

TransformPtr Unchecked(const TransformPtr& transform) {
  const auto* chain = dynamic_cast<const ImageChain*>(transform.get());
  if (chain == nullptr) return transform;
  std::vector<ImageChain::Link> links = chain->links();
  for (ImageChain::Link& link : links) link.checked = false;
  return std::make_shared<ImageChain>(std::move(links));
}

Status CheckColumns(std::span<const TransformPtr> transforms, Schema columns) {
  if (!MovesSeveralColumns(transforms, columns.columns.size())) return {};
  for (const TransformPtr& transform : transforms) {
    const Geometry geometry = GeometryOf(transform);
    for (size_t i = 0; i < columns.columns.size(); ++i) {
      const std::optional<ValueType>& type = columns.columns[i];
      for (const std::optional<ValueType>& other : columns.columns) {
        if (!type || !other) continue;
        RT_TRY(CheckAlike(geometry, *type, *other).At("column ", Quote(columns.names[i])));
      }
    }
    for (std::optional<ValueType>& type : columns.columns) {
      if (!type) continue;
      // The map reports a type that the transform refuses.
      const Result<ValueType> next = transform->Infer(*type);
      type = next.ok() && !transform->type_varies() ? std::optional(*next) : std::nullopt;
    }
  }
  return {};
}

Status CheckRows(std::span<const TransformPtr> transforms, const Table<Column>& columns,
                 int64_t* rows) {
  if (!MovesSeveralColumns(transforms, columns.columns.size())) return {};
  // Decode is the only transform of images that takes fewer than two dimensions.
  const auto* first = dynamic_cast<const ImageChain*>(transforms[0].get());
  const bool decodes = first != nullptr && columns.columns[0].rank() < 2;
  for (int64_t row = 0; row < *rows; ++row) {
    Schema types = UntypedSchema(columns.names);
    for (size_t i = 0; i < types.columns.size(); ++i) {
      const Column& column = columns.columns[i];
      if (column.IsNull(row)) continue;
      types.columns[i] = decodes ? DecodedType(*first, column, row) : LazyImage(column, row).type();
    }
    const Status status = CheckColumns(transforms.subspan(decodes ? 1 : 0), std::move(types));
    if (status.ok()) continue;
    *rows = row;
    return AsMisuse(status);
  }
  return {};
}

}  // namespace rowtree::vision
