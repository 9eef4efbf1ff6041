#include "rowtree/transforms/image/vision.h"

#include <cmath>

#include "rowtree/data/cast.h"
#include "rowtree/transforms/file_value.h"
#include "rowtree/transforms/image/arguments.h"
#include "rowtree/transforms/image/image_step.h"

namespace rowtree::vision {
namespace {

std::string FilterText(const Filter& filter) {
  static constexpr std::array kNames = {", interpolation='nearest'", "",
                                        ", interpolation='bicubic'"};
  return Cat(kNames[static_cast<size_t>(filter.interpolation)],
             filter.antialias ? "" : ", antialias=False");
}

Status CheckSize(Size size) {
  if (size.height >= 1 && size.width >= 1 && size.height <= kDefaultMaxPixels / size.width)
    return {};
  return Status::Invalid("a size must be at least 1 each way, and at most ", kDefaultMaxPixels,
                         " pixels, not ", SizeText(size));
}

Result<ValueType> WithSize(ValueType type, Size size) {
  RT_TRY(CheckImage(type));
  type.shape[0] = size.height;
  type.shape[1] = size.width;
  return type;
}

// A step that crops, flips or resizes.
class MovingStep : public ImageStep {
 public:
  Status CheckType(const ValueType& input) const override {
    RT_TRY(CheckChannelsLast(input));
    return CheckNotBoxes(input);
  }
};

Geometry GeometryOfResize(const Filter& filter) {
  return {.moves = true, .blends = filter.interpolation != Interpolation::kNearest};
}

// The header of a PNG gives the bits of a sample, and then 0 for grey.
bool IsDeepGreyPng(std::string_view file) {
  constexpr size_t kBitDepth = 24;
  return ImageFormatOf(file) == "PNG" && file.size() > kBitDepth + 1 && file[kBitDepth] == 16 &&
         file[kBitDepth + 1] == 0;
}

class DecodeStep : public ImageStep {
 public:
  DecodeStep(DecodeOptions options, bool orient) : options_(options), orient_(orient) {}

  std::string Identify() const override {
    NameList options;
    if (options_.unchanged) options.emplace_back("mode='unchanged'");
    if (orient_) options.emplace_back("apply_orientation=True");
    if (options_.reduce_to) options.push_back("reduce_to=" + SizeText(*options_.reduce_to));
    return Cat("Decode(", Join(options, std::identity()), ")");
  }
  bool type_varies() const override { return options_.unchanged; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckHoldsFile(input, "image"));
    return ValueType{DType::kUInt8, {kVaries, kVaries, 3}};
  }

  Status Apply(uint64_t /*key*/, Scene* scene) const override {
    if (options_.reduce_to && !(scene->masks.empty() && scene->boxes.empty())) {
      return Status::Misuse(
          "reduce_to would shrink the image without its masks and boxes: leave it out");
    }
    for (LazyImage& image : scene->images) RT_TRY(image.Decode(options_, orient_));
    for (LazyImage& mask : scene->masks) {
      if (mask.type().shape.size() >= 2) continue;
      RT_TRY(CheckHoldsFile(mask.type(), "mask"));
      DecodeOptions options = options_;
      options.unchanged = true;
      RT_TRY(mask.Decode(options, orient_).At("a mask"));
    }
    return {};
  }

  Status CheckAndApply(uint64_t key, Scene* scene) const override {
    RT_TRY(Apply(key, scene));
    for (LazyImage& image : scene->images) {
      if (options_.unchanged || !IsDeepGreyPng(image.file())) continue;
      RT_ASSIGN(const Column pixels, image.Elements());
      if (pixels.bytes(0).find_first_not_of('\0') != std::string_view::npos) continue;
      return Status::Invalid("this 16-bit PNG has no value above 255, like a mask, and Decode ",
                             "would make it all 0: pass mode='unchanged'");
    }
    return {};
  }

 private:
  DecodeOptions options_;
  bool orient_;
};

class ResizeStep : public ImageStep {
 public:
  ResizeStep(Size size, bool shorter_side, const Filter& filter)
      : size_(size), shorter_side_(shorter_side), filter_(filter) {}

  std::string Identify() const override {
    return Cat("Resize(", shorter_side_ ? Cat(size_.height) : SizeText(size_), FilterText(filter_),
               ")");
  }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckImage(input));
    RT_TRY(CheckResizable(input.dtype, filter_));
    return WithSize(input, SizeFor({input.shape[0], input.shape[1]}));
  }

  Status Apply(uint64_t /*key*/, Scene* scene) const override {
    return scene->Resize(SizeFor(scene->size()), filter_);
  }

  Geometry geometry() const override { return GeometryOfResize(filter_); }
  Status CheckType(const ValueType& input) const override { return CheckChannelsLast(input); }

 private:
  Size SizeFor(Size input) const {
    if (!shorter_side_) return size_;
    if (input.height == kVaries || input.width == kVaries) return {kVaries, kVaries};
    const int64_t shorter = std::min(input.height, input.width);
    return {size_.height * input.height / shorter, size_.width * input.width / shorter};
  }

  Size size_;
  bool shorter_side_;
  Filter filter_;
};

Box Centred(Size crop, Size image) {
  return {(image.height - crop.height) / 2, (image.width - crop.width) / 2, crop};
}

class CenterCropStep : public MovingStep {
 public:
  CenterCropStep(Size size, bool pad_before) : size_(size), pad_before_(pad_before) {}

  std::string Identify() const override {
    return Cat("CenterCrop(", SizeText(size_), pad_before_ ? ", pad_before" : "", ")");
  }
  Result<ValueType> Infer(const ValueType& input) const override { return WithSize(input, size_); }
  Status Apply(uint64_t /*key*/, Scene* scene) const override {
    Size whole = scene->size();
    // A negative margin is halved towards zero, so one less rounds it the other way.
    if (pad_before_ && whole.height < size_.height) --whole.height;
    if (pad_before_ && whole.width < size_.width) --whole.width;
    return scene->Crop(Centred(size_, whole));
  }

  Geometry geometry() const override { return {.moves = true, .crops_by_pixels = true}; }

 private:
  Size size_;
  bool pad_before_;
};

class RandomCropStep : public MovingStep {
 public:
  RandomCropStep(Size size, CropPadding padding) : size_(size), padding_(std::move(padding)) {}

  std::string Identify() const override {
    const auto& [left, top, right, bottom, if_needed, fill] = padding_;
    const std::string sides = Cat(", padding=(", left, ", ", top, ", ", right, ", ", bottom, ")");
    return Cat("RandomCrop(", SizeText(size_), left + top + right + bottom > 0 ? sides : "",
               if_needed ? ", pad_if_needed=True" : "", FillText(fill), ")");
  }
  bool random() const override { return true; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckImage(input));
    RT_TRY(CheckFill(padding_.fill, input));
    const Size image{input.shape[0], input.shape[1]};
    const Size slack = Slack(image);
    if (!padding_.if_needed && ((image.height != kVaries && slack.height < 0) ||
                                (image.width != kVaries && slack.width < 0))) {
      return Status::Invalid("the image, ", input, ", is smaller than the crop of ", size_,
                             ": Resize it first, or pass pad_if_needed=True");
    }
    return WithSize(input, size_);
  }

  Status Apply(uint64_t key, Scene* scene) const override {
    RandomSequence draws(key);
    const auto offset = [&](int64_t slack) {
      return draws.Between(std::min<int64_t>(slack, 0), std::max<int64_t>(slack, 0));
    };
    const Size slack = Slack(scene->size());
    const int64_t top = offset(slack.height) - padding_.top;
    const int64_t left = offset(slack.width) - padding_.left;
    return scene->Crop({top, left, size_}, padding_.fill);
  }

  Geometry geometry() const override { return {.moves = true, .crops_by_pixels = true}; }

 private:
  Size Slack(Size image) const {
    return {padding_.top + image.height + padding_.bottom - size_.height,
            padding_.left + image.width + padding_.right - size_.width};
  }

  Size size_;
  CropPadding padding_;
};

class RandomResizedCropStep : public MovingStep {
 public:
  RandomResizedCropStep(Size size, Bounds scale, Bounds ratio, const Filter& filter)
      : size_(size), scale_(std::move(scale)), ratio_(std::move(ratio)), filter_(filter) {}

  std::string Identify() const override {
    return Cat("RandomResizedCrop(", SizeText(size_), ", scale=", BoundsText(scale_),
               ", ratio=", BoundsText(ratio_), FilterText(filter_), ")");
  }
  bool random() const override { return true; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckImage(input));
    RT_TRY(CheckResizable(input.dtype, filter_));
    return WithSize(input, size_);
  }

  Status Apply(uint64_t key, Scene* scene) const override {
    RT_TRY(scene->Crop(Choose(RandomSequence(key), scene->size())));
    return scene->Resize(size_, filter_);
  }

  Geometry geometry() const override { return GeometryOfResize(filter_); }

 private:
  Box Choose(RandomSequence draws, Size image) const {
    constexpr int kTries = 10;
    const auto height = static_cast<double>(image.height);
    const auto width = static_cast<double>(image.width);
    for (int i = 0; i < kTries; ++i) {
      const double area = height * width * draws.Uniform(scale_);
      const double ratio = draws.LogUniform(ratio_);
      const double down = std::round(std::sqrt(area / ratio));
      const double across = std::round(std::sqrt(area * ratio));
      if (down < 1 || down > height || across < 1 || across > width) continue;
      const Size crop{static_cast<int64_t>(down), static_cast<int64_t>(across)};
      const int64_t top = draws.Between(0, image.height - crop.height);
      return {top, draws.Between(0, image.width - crop.width), crop};
    }
    // Fall back to the largest centred crop whose ratio is within the bounds.
    return Centred({std::llround(std::clamp(width / ratio_.first, 1.0, height)),
                    std::llround(std::clamp(height * ratio_.second, 1.0, width))},
                   image);
  }

  Size size_;
  Bounds scale_;
  Bounds ratio_;
  Filter filter_;
};

class FlipStep : public MovingStep {
 public:
  explicit FlipStep(double probability) : probability_(probability) {}

  std::string Identify() const override { return Cat("RandomHorizontalFlip(", probability_, ")"); }
  bool random() const override { return true; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckImage(input));
    return input;
  }

  Status Apply(uint64_t key, Scene* scene) const override {
    return RandomSequence(key).Chance(probability_) ? scene->Flip() : Status();
  }

  Geometry geometry() const override { return {.moves = true}; }

 private:
  double probability_;
};

// Returns the largest statistic, which shows whether they are for pixels up to 1 or up to 255.
double Magnitude(const std::vector<double>& mean, const std::vector<double>& deviation) {
  return std::max({std::ranges::max(mean), -std::ranges::min(mean), std::ranges::max(deviation)});
}

// (value * scale - mean) / deviation is (value - mean / scale) / (deviation / scale).
std::vector<float> Unscaled(const std::vector<double>& statistics, double scale) {
  std::vector<float> unscaled;
  unscaled.reserve(statistics.size());
  for (const double value : statistics) unscaled.push_back(static_cast<float>(value / scale));
  return unscaled;
}

// Separates the two scales. Pixels of 0 to 1 stay far below it even when sharpened or standardised,
// while the brightest pixel and the statistics of a photo of 0 to 255 lie above it.
constexpr double kScaleThreshold = 16;

class NormalizeStep : public ImageStep {
 public:
  NormalizeStep(const std::vector<double>& mean, const std::vector<double>& deviation,
                bool channels_first, std::optional<double> scale)
      : normalization_{Unscaled(mean, scale.value_or(1)), Unscaled(deviation, scale.value_or(1))},
        channels_first_(channels_first),
        scale_(scale),
        magnitude_(Magnitude(mean, deviation)) {
    text_ = Cat("Normalize(", NumbersText(mean), ", ", NumbersText(deviation),
                scale.value_or(1) == 1 ? "" : Cat(", scale=", scale.value_or(1)),
                channels_first ? ", channels_first=True)" : ")");
  }

  std::string Identify() const override { return text_; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckImage(input));
    RT_TRY(CheckCast(input.dtype, DType::kFloat32));
    const int64_t channels = input.shape.size() == 2 ? 1 : input.shape[channels_first_ ? 0 : 2];
    for (const int64_t given :
         {std::ssize(normalization_.mean), std::ssize(normalization_.deviation)}) {
      if (given == 1 || given == channels || channels == kVaries) continue;
      return Status::Invalid("Normalize has values for ", given, " channels, and the image, ",
                             input, ", has ", channels, ": if they come ",
                             channels_first_ ? "last" : "first",
                             ", pass channels_first=", channels_first_ ? "False" : "True");
    }
    return ValueType{DType::kFloat32, input.shape};
  }

  Status Apply(uint64_t /*key*/, Scene* scene) const override {
    for (LazyImage& image : scene->images) RT_TRY(image.Normalize(normalization_, channels_first_));
    return {};
  }

  Status CheckType(const ValueType& input) const override {
    if (input.dtype != DType::kUInt8 || magnitude_ > 1 || scale_.value_or(2) <= 1) return {};
    return Status::Invalid("the mean and std are for pixels of 0 to 1, and uint8 goes up to 255: ",
                           "pass scale=1/255, which is torchvision's ToTensor, or scale=1 to ",
                           "leave the pixels unscaled");
  }

  // Only uint8 implies a range of values. For other dtypes, the pixels must be inspected.
  Status CheckAndApply(uint64_t key, Scene* scene) const override {
    for (LazyImage& image : scene->images) {
      if (image.type().dtype != DType::kUInt8 && scale_ != 1) RT_TRY(CheckScale(&image));
    }
    return Apply(key, scene);
  }

 private:
  Status CheckScale(LazyImage* image) const {
    const bool expects_small = !scale_ && magnitude_ <= 1;
    if (!expects_small && magnitude_ / scale_.value_or(1) < kScaleThreshold) return {};
    RT_ASSIGN(const Column elements, image->Elements());
    Column floats;
    RT_TRY(CastColumn(elements, DType::kFloat32, &floats));
    const auto values = floats.numbers<const float>(0);
    if (expects_small) {
      const auto large = std::ranges::find_if(values, [](float x) { return x > kScaleThreshold; });
      if (large == values.end()) return {};
      return Status::Misuse("the mean and std are for pixels of 0 to 1, and this image holds ",
                            *large, ": pass scale=1/255 if its pixels go up to 255, or scale=1 to ",
                            "leave them unscaled");
    }
    // A dark image of 0 to 255 has whole numbers or mostly zeros, unlike an image of 0 to 1.
    if (std::ranges::any_of(values, [](float x) { return std::abs(x) > 1.5F; }) ||
        std::ranges::count_if(values, [](float x) { return x != std::floor(x); }) * 2 <=
            std::ssize(values)) {
      return {};
    }
    return Status::Misuse("this image's pixels are from 0 to 1 already, and Normalize expects ",
                          "larger ones: pass ",
                          scale_ ? "scale=1" : "scale=255, or scale=1 to leave them unscaled");
  }

  Normalization normalization_;
  bool channels_first_;
  std::optional<double> scale_;
  double magnitude_;
  std::string text_;
};

class ChannelsFirstStep : public ImageStep {
 public:
  std::string Identify() const override { return "HWC2CHW()"; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckImage(input));
    if (input.shape.size() == 2) return input;
    return ValueType{input.dtype, {input.shape[2], input.shape[0], input.shape[1]}};
  }

  Status Apply(uint64_t /*key*/, Scene* scene) const override {
    for (LazyImage& image : scene->images) RT_TRY(image.PutChannelsFirst());
    for (LazyImage& mask : scene->masks) {
      RT_TRY(CheckImage(mask.type()).At("a mask"));
      RT_TRY(mask.PutChannelsFirst());
    }
    return {};
  }

  Status CheckType(const ValueType& input) const override {
    if (CheckChannelsLast(input).ok()) return {};
    return Status::Invalid("the image, ", input,
                           ", has its channels first already: remove HWC2CHW()");
  }
};

Status CheckScaleFits(double scale, const std::vector<double>& mean,
                      const std::vector<double>& deviation) {
  const auto is_normal = [](float value) { return value > 0 && std::isnormal(value); };
  if (!std::ranges::all_of(Unscaled(deviation, scale), is_normal)) {
    return Status::Invalid("scale must be positive and finite, such as 1/255, not ", scale);
  }
  const bool scales_bytes = std::abs((scale * 255) - 1) < 1e-3;
  if (!scales_bytes || Magnitude(mean, deviation) < kScaleThreshold) return {};
  return Status::Invalid("scale=1/255 makes pixels of 0 to 1, and the mean and std are for pixels ",
                         "of 0 to 255: leave scale out");
}

}  // namespace

Result<TransformPtr> Decode(const DecodeOptions& options, bool apply_orientation) {
  if (options.reduce_to) RT_TRY(CheckSize(*options.reduce_to).At("reduce_to"));
  if (options.max_pixels < 1 || options.max_pixels > kMaxElements) {
    return Status::Invalid("max_pixels must be 1 to ", kMaxElements, ", not ", options.max_pixels);
  }
  return MakeStep<DecodeStep>(options, apply_orientation);
}

Result<TransformPtr> Resize(Size size, const Filter& filter) {
  RT_TRY(CheckSize(size));
  return MakeStep<ResizeStep>(size, false, filter);
}

Result<TransformPtr> ResizeShorterSide(int64_t length, const Filter& filter) {
  RT_TRY(CheckSize({length, length}));
  return MakeStep<ResizeStep>(Size{length, length}, true, filter);
}

Result<TransformPtr> CenterCrop(Size size, bool pad_before) {
  RT_TRY(CheckSize(size));
  return MakeStep<CenterCropStep>(size, pad_before);
}

Result<TransformPtr> RandomCrop(Size size, const CropPadding& padding) {
  RT_TRY(CheckSize(size));
  for (const int64_t side : {padding.left, padding.top, padding.right, padding.bottom}) {
    if (side >= 0 && side <= kDefaultMaxPixels) continue;
    return Status::Invalid("padding must be 0 to ", kDefaultMaxPixels, ", not ", side);
  }
  return MakeStep<RandomCropStep>(size, padding);
}

Result<TransformPtr> RandomResizedCrop(Size size, Bounds scale, Bounds ratio,
                                       const Filter& filter) {
  RT_TRY(CheckSize(size));
  RT_TRY(CheckBounds("scale", scale));
  RT_TRY(CheckBounds("ratio", ratio));
  return MakeStep<RandomResizedCropStep>(size, scale, ratio, filter);
}

Result<TransformPtr> RandomHorizontalFlip(double probability) {
  RT_TRY(CheckProbability(probability));
  return MakeStep<FlipStep>(probability);
}

Result<TransformPtr> Normalize(const std::vector<double>& mean,
                               const std::vector<double>& deviation, bool channels_first,
                               std::optional<double> scale) {
  const size_t fewer = std::min(mean.size(), deviation.size());
  if (fewer == 0 || (fewer > 1 && mean.size() != deviation.size())) {
    return Status::Invalid("mean and std must have one value, or one for each channel, not ",
                           mean.size(), " and ", deviation.size());
  }
  for (const double value : mean) {
    if (!std::isfinite(value)) return Status::Invalid("each mean must be finite, not ", value);
  }
  for (const double value : deviation) {
    if (value > 0 && std::isnormal(static_cast<float>(value))) continue;
    return Status::Invalid("each std must be positive and finite, not ", value);
  }
  if (scale) RT_TRY(CheckScaleFits(*scale, mean, deviation));
  return MakeStep<NormalizeStep>(mean, deviation, channels_first, scale);
}

TransformPtr HwcToChw() { return MakeStep<ChannelsFirstStep>(); }

}  // namespace rowtree::vision
