#include "rowtree/transforms/image/augment.h"

#include "rowtree/base/bytes.h"
#include "rowtree/transforms/image/arguments.h"
#include "rowtree/transforms/image/blur.h"
#include "rowtree/transforms/image/color.h"
#include "rowtree/transforms/image/image_step.h"

namespace rowtree::vision {
namespace {

// A random step that keeps the type of the image, and changes its values.
class RecoloringStep : public ImageStep {
 public:
  bool random() const final { return true; }
  Geometry geometry() const override { return {.recolors = true}; }
  Status CheckType(const ValueType& input) const override { return CheckChannelsLast(input); }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckImage(input));
    const int64_t channels = input.shape.size() == 2 ? 1 : input.shape[2];
    if (input.dtype == DType::kUInt8 && (channels == 1 || channels == 3 || channels == kVaries)) {
      return input;
    }
    return Status::Invalid("this step takes uint8 in grey or RGB, with the channels last, not ",
                           input, ": put it after Decode(), and before Normalize and HWC2CHW");
  }
};

// The greatest magnitude of each kind of operation.
struct Strengths {
  double shear;
  double shift_share;  // Of the image's side.
  double shift_pixels;
  double degrees;
  double enhancement;
  double bits_dropped;
};

constexpr Strengths kOfRandAugment{0.3, 150.0 / 331, 0, 30, 0.9, 4};
constexpr Strengths kOfTrivialAugment{0.99, 0, 32, 135, 0.99, 6};

// Draws go by these numbers.
enum class Change : uint8_t {
  kNone,
  kShearX,
  kShearY,
  kShiftX,
  kShiftY,
  kRotate,
  kBrightness,
  kSaturation,
  kContrast,
  kSharpness,
  kPosterize,
  kSolarize,
  kAutoContrast,
  kEqualize,
};

// Turns counter-clockwise around the centre.
Affine Rotation(double degrees, Size size) {
  const double angle = degrees * std::numbers::pi / 180;
  const double x = static_cast<double>(size.width) / 2;
  const double y = static_cast<double>(size.height) / 2;
  Affine source{{std::cos(angle), -std::sin(angle), 0}, {std::sin(angle), std::cos(angle), 0}};
  source.x.offset = x - source.x(x, y);
  source.y.offset = y - source.y(x, y);
  return source;
}

class AugmentStep : public RecoloringStep {
 public:
  // Without a magnitude, it draws one.
  AugmentStep(std::string name, Strengths strengths, int64_t count,
              std::optional<int64_t> magnitude, AugmentOptions options)
      : name_(std::move(name)),
        strengths_(strengths),
        count_(count),
        magnitude_(magnitude),
        options_(std::move(options)) {}

  std::string Identify() const override {
    static constexpr std::array kNames = {"", ", interpolation='bilinear'",
                                          ", interpolation='bicubic'"};
    return Cat(name_, "(", magnitude_ ? Cat(count_, ", ", *magnitude_, ", ") : "", options_.bins,
               kNames[static_cast<size_t>(options_.interpolation)], FillText(options_.fill), ")");
  }
  Geometry geometry() const override { return {.moves = true, .recolors = true}; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(RecoloringStep::Infer(input).status());
    RT_TRY(CheckFill(options_.fill, input));
    return input;
  }

  Status Apply(uint64_t key, Scene* scene) const override {
    RandomSequence draws(key);
    for (int64_t i = 0; i < count_; ++i) {
      const auto change =
          static_cast<Change>(draws.Between(0, static_cast<int>(Change::kEqualize)));
      const int64_t bin = magnitude_ ? *magnitude_ : draws.Between(0, options_.bins - 1);
      const double level = static_cast<double>(bin) / static_cast<double>(options_.bins - 1);
      RT_TRY(Make(change, draws.Chance(0.5) ? -level : level, scene));
    }
    return {};
  }

 private:
  // `level` is from -1 to 1.
  Status Make(Change change, double level, Scene* scene) const {
    // torchvision holds magnitudes as float32, which decides how they are cut to whole numbers.
    const auto magnitude = [&](double most) -> double { return static_cast<float>(level * most); };
    const auto shift = [&](int64_t side) {
      return -std::trunc(magnitude(strengths_.shift_pixels +
                                   (strengths_.shift_share * static_cast<double>(side))));
    };
    const auto warp = [&](const Affine& source) {
      return scene->Warp(source, options_.interpolation, options_.fill);
    };
    const auto recolor = [&](auto adjust, auto amount) {
      return scene->Recolor([&](const Pixels& image) { adjust(image, amount); });
    };
    const auto factor = static_cast<float>(1 + magnitude(strengths_.enhancement));
    switch (change) {
      using enum Change;
      case kNone:
        break;
      case kShearX:
        return warp({.x = {1, magnitude(strengths_.shear), 0}});
      case kShearY:
        return warp({.y = {magnitude(strengths_.shear), 1, 0}});
      case kShiftX:
        return warp({.x = {1, 0, shift(scene->size().width)}});
      case kShiftY:
        return warp({.y = {0, 1, shift(scene->size().height)}});
      case kRotate:
        return warp(Rotation(magnitude(strengths_.degrees), scene->size()));
      case kBrightness:
        return recolor(AdjustBrightness, factor);
      case kSaturation:
        return recolor(AdjustSaturation, factor);
      case kContrast:
        return recolor(AdjustContrast, factor);
      case kSharpness:
        return recolor(AdjustSharpness, factor);
      case kPosterize:
        return recolor(
            Posterize,
            static_cast<int>(std::nearbyint(8 - std::abs(magnitude(strengths_.bits_dropped)))));
      case kSolarize:
        return recolor(Solarize, 255.0 * static_cast<float>(1 - std::abs(level)));
      case kAutoContrast:
        return scene->Recolor(AutoContrast);
      case kEqualize:
        return scene->Recolor(Equalize);
    }
    return {};
  }

  std::string name_;
  Strengths strengths_;
  int64_t count_;
  std::optional<int64_t> magnitude_;
  AugmentOptions options_;
};

constexpr std::array kJitterNames = {"brightness", "contrast", "saturation", "hue"};

class JitterStep : public RecoloringStep {
 public:
  explicit JitterStep(JitterBounds bounds) : bounds_(std::move(bounds)) {}

  std::string Identify() const override {
    NameList given;
    for (size_t i = 0; i < bounds_.size(); ++i) {
      if (const auto& bounds = bounds_[i])
        given.push_back(Cat(kJitterNames[i], "=", BoundsText(*bounds)));
    }
    return Cat("ColorJitter(", Join(given, std::identity()), ")");
  }

  Status Apply(uint64_t key, Scene* scene) const override {
    static constexpr std::array kAdjust = {AdjustBrightness, AdjustContrast, AdjustSaturation,
                                           ShiftHue};
    RandomSequence draws(key);
    std::array<size_t, 4> order = {0, 1, 2, 3};
    for (int64_t i = 3; i > 0; --i) std::swap(order[i], order[draws.Between(0, i)]);
    for (const size_t i : order) {
      const std::optional<Bounds>& bounds = bounds_[i];
      if (!bounds) continue;
      const auto amount = static_cast<float>(draws.Uniform(*bounds));
      RT_TRY(scene->Recolor([&](const Pixels& image) { kAdjust[i](image, amount); }));
    }
    return {};
  }

 private:
  JitterBounds bounds_;
};

class GrayscaleStep : public RecoloringStep {
 public:
  explicit GrayscaleStep(double probability) : probability_(probability) {}

  std::string Identify() const override { return Cat("RandomGrayscale(", probability_, ")"); }

  Status Apply(uint64_t key, Scene* scene) const override {
    if (!RandomSequence(key).Chance(probability_)) return {};
    return scene->Recolor([](const Pixels& image) { AdjustSaturation(image, 0); });
  }

 private:
  double probability_;
};

class BlurStep : public RecoloringStep {
 public:
  BlurStep(Size kernel, Bounds sigma) : kernel_(kernel), sigma_(std::move(sigma)) {}

  std::string Identify() const override {
    return Cat("GaussianBlur(", PairText(kernel_.width, kernel_.height),
               ", sigma=", BoundsText(sigma_), ")");
  }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckImage(input));
    if (input.dtype != DType::kUInt8 && input.dtype != DType::kFloat32) {
      return Status::Invalid("only uint8 and float32 can be blurred, not ", input, ": Cast it");
    }
    RT_TRY(CheckChannelsLast(input));
    const auto covers = [](int64_t side, int64_t length) {
      return side == kVaries || side > length / 2;
    };
    if (covers(input.shape[0], kernel_.height) && covers(input.shape[1], kernel_.width))
      return input;
    return Status::Invalid("the image, ", input, ", is no larger than half the kernel: Resize it ",
                           "first, or give a smaller kernel_size");
  }

  Status Apply(uint64_t key, Scene* scene) const override {
    const double sigma = RandomSequence(key).Uniform(sigma_);
    return scene->Recolor([&](const Pixels& image) { Blur(image, kernel_, sigma); });
  }

 private:
  Size kernel_;
  Bounds sigma_;
};

class ErasingStep : public RecoloringStep {
 public:
  explicit ErasingStep(ErasingOptions options) : options_(std::move(options)) {}

  std::string Identify() const override {
    const auto& [probability, scale, ratio, value, channels_first] = options_;
    return Cat("RandomErasing(", probability, ", scale=", BoundsText(scale),
               ", ratio=", BoundsText(ratio),
               ", value=", value.empty() ? "'random'" : NumbersText(value),
               ChannelsFirstText(channels_first), ")");
  }
  Status CheckType(const ValueType& /*input*/) const override { return {}; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckImage(input));
    if (options_.value.empty() && input.dtype != DType::kFloat32) {
      return Status::Invalid("value='random' writes normal noise, which suits float32 and not ",
                             input, ": put this step after Normalize");
    }
    if (CountVarying(input.shape) > 0) return input;
    RT_ASSIGN(const ImageLayout layout, LayoutOf(input.shape, options_.channels_first));
    if (!options_.value.empty()) {
      RT_TRY(PixelOf(options_.value, input.dtype, layout.channels).status().At("value"));
    }
    return input;
  }

  Status Apply(uint64_t key, Scene* scene) const override {
    for (LazyImage& image : scene->images) {
      RandomSequence draws(key);
      if (!draws.Chance(options_.probability)) break;
      RT_ASSIGN(const ImageLayout layout, LayoutOf(image.type().shape, options_.channels_first));
      if (const std::optional<Box> box = Choose(&draws, layout.size)) {
        RT_TRY(Erase(layout, *box, &draws, &image));
      }
    }
    return {};
  }

 private:
  std::optional<Box> Choose(RandomSequence* draws, Size image) const {
    constexpr int kTries = 10;
    for (int i = 0; i < kTries; ++i) {
      const double area = static_cast<double>(image.area()) * draws->Uniform(options_.scale);
      const double ratio = draws->LogUniform(options_.ratio);
      const Size size{std::llround(std::sqrt(area * ratio)), std::llround(std::sqrt(area / ratio))};
      if (size.height >= image.height || size.width >= image.width) continue;
      const int64_t top = draws->Between(0, image.height - size.height);
      return Box{top, draws->Between(0, image.width - size.width), size};
    }
    return std::nullopt;
  }

  Status Erase(const ImageLayout& layout, const Box& box, RandomSequence* draws,
               LazyImage* image) const {
    RT_ASSIGN(const Pixels elements, image->Edit());
    const int64_t item = ItemSize(elements.dtype);
    if (options_.value.empty()) {
      layout.ForEachRun(box, [&](int64_t /*plane*/, int64_t first, int64_t count) {
        for (int64_t i = first; i < first + count; ++i) {
          Store(elements.data + (i * item), static_cast<float>(draws->Normal()));
        }
      });
      return {};
    }
    RT_ASSIGN(const std::string pixel, PixelOf(options_.value, elements.dtype, layout.channels));
    const size_t part = pixel.size() / layout.planes();
    std::vector<std::string> runs(layout.planes());
    for (size_t plane = 0; plane < runs.size(); ++plane) {
      for (int64_t x = 0; x < box.size.width; ++x) runs[plane].append(pixel, plane * part, part);
    }
    layout.ForEachRun(box, [&](int64_t plane, int64_t first, int64_t /*count*/) {
      CopyBytes(runs[plane], elements.data + (first * item));
    });
    return {};
  }

  ErasingOptions options_;
};

Status CheckBins(int64_t bins) {
  if (bins >= 2) return {};
  return Status::Invalid("num_magnitude_bins must be at least 2, not ", bins);
}

}  // namespace

Result<TransformPtr> RandAugment(int64_t count, int64_t magnitude, const AugmentOptions& options) {
  constexpr int64_t kMostOperations = 100;
  RT_TRY(CheckBins(options.bins));
  if (count < 0 || count > kMostOperations) {
    return Status::Invalid("num_ops must be 0 to ", kMostOperations, ", not ", count);
  }
  if (magnitude < 0 || magnitude >= options.bins) {
    return Status::Invalid("magnitude must be 0 to ", options.bins - 1, ", not ", magnitude);
  }
  return MakeStep<AugmentStep>("RandAugment", kOfRandAugment, count, magnitude, options);
}

Result<TransformPtr> TrivialAugmentWide(const AugmentOptions& options) {
  RT_TRY(CheckBins(options.bins));
  return MakeStep<AugmentStep>("TrivialAugmentWide", kOfTrivialAugment, 1, std::nullopt, options);
}

Result<TransformPtr> ColorJitter(const JitterBounds& bounds) {
  constexpr Bounds kFactors = {0, 1e6};
  constexpr Bounds kTurns = {-0.5, 0.5};
  for (size_t i = 0; i < bounds.size(); ++i) {
    const std::optional<Bounds>& given = bounds[i];
    if (given) RT_TRY(CheckWithin(kJitterNames[i], *given, i == 3 ? kTurns : kFactors));
  }
  return MakeStep<JitterStep>(bounds);
}

Result<TransformPtr> RandomGrayscale(double probability) {
  RT_TRY(CheckProbability(probability));
  return MakeStep<GrayscaleStep>(probability);
}

Result<TransformPtr> GaussianBlur(Size kernel, Bounds sigma) {
  for (const int64_t length : {kernel.height, kernel.width}) {
    if (length % 2 != 1)
      return Status::Invalid("kernel_size must be odd and positive, not ", length);
  }
  RT_TRY(CheckBounds("sigma", sigma));
  return MakeStep<BlurStep>(kernel, sigma);
}

Result<TransformPtr> RandomErasing(const ErasingOptions& options) {
  RT_TRY(CheckProbability(options.probability));
  RT_TRY(CheckWithin("scale", options.scale, {0, 1}));
  RT_TRY(CheckWithin("ratio", options.ratio, {1e-6, 1e6}));
  return MakeStep<ErasingStep>(options);
}

}  // namespace rowtree::vision
