#include "rowtree/transforms/image/scene.h"

#include "rowtree/data/cast.h"
#include "rowtree/data/column_builder.h"

namespace rowtree::vision {
namespace {

// Calls `move(image, pixel, is_mask)` on each image and mask, with the pixel that fills it.
Status ForEachLayer(Scene* scene, const Fill& fill, const auto& move) {
  for (const bool is_mask : {false, true}) {
    for (LazyImage& layer : is_mask ? scene->masks : scene->images) {
      const auto values = is_mask ? std::span(&fill.mask, 1) : std::span(fill.image);
      const Result<std::string> pixel = PixelOf(values, layer.type().dtype, layer.channels());
      RT_TRY(pixel.status().At("fill"));
      RT_TRY(move(layer, *pixel, is_mask));
    }
  }
  return {};
}

}  // namespace

Result<std::string> PixelOf(std::span<const double> values, DType dtype, int64_t channels) {
  if (values.size() != 1 && std::ssize(values) != channels) {
    return Status::Invalid("it has ", values.size(), " values, and the image has ", channels,
                           " channels: give one value, or one for each");
  }
  std::string pixel;
  for (const double value : values) {
    RT_ASSIGN(const Column element, CastExactly(NumberScalar(DType::kFloat64, value), dtype));
    for (int64_t c = 0; c < channels / std::ssize(values); ++c) pixel += element.bytes(0);
  }
  return pixel;
}

Status Scene::CheckOneSize() const {
  for (const auto* layers : {&images, &masks}) {
    for (const LazyImage& layer : *layers) {
      if (layer.size() == size()) continue;
      return Status::Invalid("the image is ", images[0].type(), ", and ",
                             layers == &masks ? "its mask" : "another", " is ", layer.type(),
                             ": give them one height and width first, with any channels last");
    }
  }
  return {};
}

Status Scene::Crop(const Box& box, const Fill& fill) {
  const Affine shift{{1, 0, static_cast<double>(-box.left)}, {0, 1, static_cast<double>(-box.top)}};
  for (Boxes& some : boxes) some.Move(size(), shift, box.size);
  return ForEachLayer(this, fill, [&](LazyImage& layer, std::string_view pixel, bool /*is_mask*/) {
    return layer.Crop(box, pixel);
  });
}

Status Scene::Resize(Size to, const Filter& filter) {
  const auto ratio = [](int64_t a, int64_t b) {
    return static_cast<double>(a) / static_cast<double>(b);
  };
  const Affine scale{{ratio(to.width, size().width), 0, 0},
                     {0, ratio(to.height, size().height), 0}};
  for (Boxes& some : boxes) some.Move(size(), scale, to);
  for (LazyImage& image : images) RT_TRY(image.Resize(to, filter));
  for (LazyImage& mask : masks) RT_TRY(mask.Resize(to, {Interpolation::kNearest}));
  return {};
}

Status Scene::Flip() {
  for (Boxes& some : boxes) some.Move(size(), {{-1, 0, static_cast<double>(size().width)}}, size());
  for (LazyImage& image : images) RT_TRY(image.Flip());
  for (LazyImage& mask : masks) RT_TRY(mask.Flip());
  return {};
}

Status Scene::Warp(const Affine& source, Interpolation interpolation, const Fill& fill) {
  for (Boxes& some : boxes) some.Move(size(), source.Inverse(), size());
  return ForEachLayer(this, fill, [&](LazyImage& layer, std::string_view pixel, bool is_mask) {
    return layer.Warp(source, is_mask ? Interpolation::kNearest : interpolation, pixel);
  });
}

}  // namespace rowtree::vision
