#include "rowtree/transforms/image/choice.h"

#include <functional>

#include "rowtree/transforms/image/arguments.h"
#include "rowtree/transforms/image/image_step.h"

namespace rowtree::vision {
namespace {

// Runs one of several lists of steps.
class ChoiceStep : public ImageStep {
 public:
  ChoiceStep(std::string text, std::vector<ImageSteps> branches, std::vector<double> weights)
      : text_(std::move(text)), branches_(std::move(branches)), weights_(std::move(weights)) {}

  std::string Identify() const override { return text_; }
  bool random() const override { return true; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckImage(input));
    std::optional<ValueType> common;
    for (const ImageSteps& steps : branches_) {
      RT_ASSIGN(const ValueType type, InferSteps(steps, input));
      if (!common) common = type;
      if (type.dtype != common->dtype) {
        return Status::Invalid("the image would be ", *common, " or ", type,
                               " by chance: apply Normalize always");
      }
      for (size_t i = 0; i < type.shape.size(); ++i) {
        if (type.shape[i] != common->shape[i]) common->shape[i] = kVaries;
      }
    }
    return common.value_or(input);
  }

  Status Apply(uint64_t key, Scene* scene) const override {
    RandomSequence draws(key);
    for (const auto& step : branches_[draws.Pick(weights_)]) {
      RT_TRY(RunStep(*step, draws.NextKey(), /*checked=*/true, scene));
    }
    return {};
  }

  Geometry geometry() const override {
    Geometry all;
    for (const ImageSteps& steps : branches_) {
      for (const auto& step : steps) all.Merge(step->geometry());
    }
    return all;
  }

 private:
  std::string text_;
  std::vector<ImageSteps> branches_;
  std::vector<double> weights_;
};

std::string TransformsText(const std::vector<TransformPtr>& transforms) {
  return Cat("[", Join(transforms, std::mem_fn(&Transform::Identify)), "]");
}

}  // namespace

Result<TransformPtr> RandomApply(const std::vector<TransformPtr>& transforms, double probability) {
  RT_TRY(CheckProbability(probability));
  RT_ASSIGN(const ImageSteps steps, StepsOf(transforms));
  return MakeStep<ChoiceStep>(
      Cat("RandomApply(", TransformsText(transforms), ", p=", probability, ")"),
      std::vector<ImageSteps>{steps, {}}, std::vector{probability, 1 - probability});
}

Result<TransformPtr> RandomChoice(const std::vector<TransformPtr>& transforms,
                                  const std::vector<double>& weights) {
  RT_TRY(CheckWeights(weights, transforms.size()));
  RT_ASSIGN(const ImageSteps steps, StepsOf(transforms));
  std::vector<ImageSteps> branches;
  for (const auto& step : steps) branches.push_back({step});
  return MakeStep<ChoiceStep>(
      Cat("RandomChoice(", TransformsText(transforms), ", p=", NumbersText(weights), ")"), branches,
      weights);
}

}  // namespace rowtree::vision
