// What the transforms of images share: neighbours among them run as one, on a LazyImage.
#pragma once

#include "rowtree/transforms/lazy_image.h"
#include "rowtree/transforms/transform.h"

namespace rowtree::vision {

class ImageStep {
 public:
  virtual ~ImageStep() = default;

  // As for a Transform.
  virtual std::string Describe() const = 0;
  virtual bool random() const { return false; }
  virtual Result<ValueType> Infer(const ValueType& input) const = 0;

  // The image's type has met `Infer`. All its random draws stem from `key`.
  virtual Status Apply(uint64_t key, LazyImage* image) const = 0;
};

TransformPtr AsTransform(std::shared_ptr<const ImageStep> step);

}  // namespace rowtree::vision
