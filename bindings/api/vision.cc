// Binds the image transforms, which rowtree.vision wraps.
#include "rowtree/transforms/image/vision.h"

#include "bindings/callbacks/pillow.h"
#include "bindings/module.h"
#include "rowtree/transforms/file_value.h"
#include "rowtree/transforms/image/augment.h"
#include "rowtree/transforms/image/choice.h"
#include "rowtree/transforms/image/image_step.h"
#include "rowtree/transforms/image/mix_batch.h"
#include "rowtree/transforms/image/roles.h"

namespace rowtree::python {
namespace {

using Pair = std::pair<int64_t, int64_t>;
using FilterPair = std::pair<std::optional<int>, bool>;  // Without an interpolation, bilinear.

Size SizeOf(const Pair& pair) { return {pair.first, pair.second}; }
vision::Filter FilterOf(const FilterPair& pair) {
  if (!pair.first) return {.antialias = pair.second};
  return {static_cast<vision::Interpolation>(*pair.first), pair.second};
}

using FillPair = std::pair<std::vector<double>, double>;
using AugmentTuple = std::tuple<int64_t, int, FillPair>;
using MixerTuple = std::tuple<int, double, std::optional<int64_t>, std::optional<bool>>;

vision::AugmentOptions AugmentOptionsOf(const AugmentTuple& options) {
  const auto& [bins, interpolation, fill] = options;
  return {bins, static_cast<vision::Interpolation>(interpolation), {fill.first, fill.second}};
}

void BindAugmentations(py::module_& module) {
  using vision::Bounds;
  module.def("rand_augment", [](int64_t count, int64_t magnitude, const AugmentTuple& options) {
    return vision::RandAugment(count, magnitude, AugmentOptionsOf(options));
  });
  module.def("trivial_augment", [](const AugmentTuple& options) {
    return vision::TrivialAugmentWide(AugmentOptionsOf(options));
  });
  module.def("color_jitter", vision::ColorJitter);
  module.def("random_grayscale", vision::RandomGrayscale);
  module.def("gaussian_blur", [](const Pair& kernel, const Bounds& sigma) {
    return vision::GaussianBlur(SizeOf(kernel), sigma);
  });
  module.def("random_erasing", [](double probability, const Bounds& scale, const Bounds& ratio,
                                  std::vector<double> value, std::optional<bool> channels_first) {
    return vision::RandomErasing({probability, scale, ratio, std::move(value), channels_first});
  });
  module.def("random_apply", [](const py::list& transforms, double probability) {
    return vision::RandomApply(NativeTransforms(transforms), probability);
  });
  module.def("random_choice", [](const py::list& transforms, const std::vector<double>& weights) {
    return vision::RandomChoice(NativeTransforms(transforms), weights);
  });
  module.def("mix_batch", [](const std::vector<MixerTuple>& given, std::vector<double> weights) {
    std::vector<vision::Mixer> mixers;
    mixers.reserve(given.size());
    for (const auto& [kind, alpha, classes, channels_first] : given) {
      mixers.push_back({static_cast<vision::Mixer::Kind>(kind), alpha, classes, channels_first});
    }
    return vision::MixBatch(std::move(mixers), std::move(weights));
  });
  module.def("with_roles", [](const py::list& transforms, const std::vector<int>& numbers) {
    std::vector<vision::Role> roles(numbers.size());
    std::ranges::transform(numbers, roles.begin(), [](int role) { return vision::Role(role); });
    return vision::WithRoles(NativeTransforms(transforms), std::move(roles));
  });
}

}  // namespace

void BindVision(py::module_& module) {
  BindAugmentations(module);
  module.def("read_missing_bytes", ReadMissingBytes);
  module.attr("MAX_PIXELS") = kDefaultMaxPixels;
  module.def("decode_image",
             [](bool orient, const std::optional<Pair>& least, int64_t max_pixels, bool unchanged) {
               const auto reduce_to = least ? std::optional(SizeOf(*least)) : std::nullopt;
               return vision::Decode({reduce_to, max_pixels, unchanged, DecodeWithPillow}, orient);
             });
  module.def("resize", [](const Pair& size, const FilterPair& filter) {
    return vision::Resize(SizeOf(size), FilterOf(filter));
  });
  module.def("resize_shorter_side", [](int64_t length, const FilterPair& filter) {
    return vision::ResizeShorterSide(length, FilterOf(filter));
  });
  module.def("center_crop", [](const Pair& size, bool pad_before) {
    return vision::CenterCrop(SizeOf(size), pad_before);
  });
  module.def("random_crop", [](const Pair& size, const std::array<int64_t, 4>& sides,
                               bool if_needed, const FillPair& fill) {
    return vision::RandomCrop(
        SizeOf(size),
        {sides[0], sides[1], sides[2], sides[3], if_needed, {fill.first, fill.second}});
  });
  module.def("random_resized_crop", [](const Pair& size, const vision::Bounds& scale,
                                       const vision::Bounds& ratio, const FilterPair& filter) {
    return vision::RandomResizedCrop(SizeOf(size), scale, ratio, FilterOf(filter));
  });
  module.def("random_horizontal_flip", vision::RandomHorizontalFlip);
  module.def("normalize", vision::Normalize);
  module.def("hwc_to_chw", vision::HwcToChw);
  module.def("check_takes_pixels", [](const Transform& transform) {
    Check(transform.Infer({DType::kUInt8, {kVaries, kVaries, kVaries}})
              .status()
              .At(transform.Describe()));
  });
  module.def("unchecked", [](const py::object& transform) {
    return vision::Unchecked(transform.attr("_native").cast<TransformPtr>());
  });
}

}  // namespace rowtree::python
