// The interface of the image transforms. Adjacent ones are fused, and run on one Scene.
#pragma once

#include "rowtree/transforms/image/image_checks.h"
#include "rowtree/transforms/image/layout.h"
#include "rowtree/transforms/transform.h"

namespace rowtree::vision {

// One operation on an image. It is immutable, and many threads call it at once.
class ImageStep {
 public:
  virtual ~ImageStep() = default;

  // As for a Transform.
  virtual std::string Identify() const = 0;
  virtual std::string Describe() const { return Identify(); }
  virtual bool random() const { return false; }
  virtual bool type_varies() const { return false; }
  virtual Result<ValueType> Infer(const ValueType& input) const = 0;

  // The images' types have passed `Infer`. All random draws must derive from `key`.
  virtual Status Apply(uint64_t key, Scene* scene) const = 0;

  // The methods below refuse inputs that the step could process, but the user cannot have meant.
  virtual Geometry geometry() const { return {}; }
  // The type has passed `Infer`.
  virtual Status CheckType(const ValueType& /*input*/) const { return {}; }
  // Replaces `Apply` when checks are on, for a step whose check needs the pixels.
  virtual Status CheckAndApply(uint64_t key, Scene* scene) const { return Apply(key, scene); }
};

using ImageSteps = std::vector<std::shared_ptr<const ImageStep>>;

TransformPtr AsTransform(std::shared_ptr<const ImageStep> step);
template <typename Step, typename... Args>
TransformPtr MakeStep(const Args&... args) {
  return AsTransform(std::make_shared<Step>(args...));
}

// Returns the steps of transforms of single images, and fails at any other.
Result<ImageSteps> StepsOf(std::span<const TransformPtr> transforms);

// Returns the type that the steps make of an image, if it passes all their checks.
Result<ValueType> InferSteps(const ImageSteps& steps, ValueType type);
// Checks the scene's types, and applies the step.
Status RunStep(const ImageStep& step, uint64_t key, bool checked, Scene* scene);

// Returns the transform without those checks, so that it accepts whatever MindSpore's does.
TransformPtr Unchecked(const TransformPtr& transform);

// Fails if one map's transforms would be wrong for some of its columns, such as an image's boxes.
Status CheckColumns(std::span<const TransformPtr> transforms, Schema columns);
// Makes that check on the first `*rows` rows. On failure, `*rows` is the index of the bad row.
Status CheckRows(std::span<const TransformPtr> transforms, const Table<Column>& columns,
                 int64_t* rows);

}  // namespace rowtree::vision
