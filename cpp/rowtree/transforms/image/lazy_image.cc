#include "rowtree/transforms/image/lazy_image.h"

#include "rowtree/base/bytes.h"
#include "rowtree/data/cast.h"
#include "rowtree/formats/image/exif.h"
#include "rowtree/transforms/file_value.h"

namespace rowtree::vision {
namespace {

// A thin image can turn into a vast one, when its shorter side is resized.
Status CheckGrowth(Size from, Size to) {
  const int64_t max_pixels = std::max(kDefaultMaxPixels, from.area());
  if (to.height <= max_pixels / to.width) return {};
  return Status::Invalid("an image of ", from, " would become ", to, ", past the limit of ",
                         kDefaultMaxPixels, " pixels: give a smaller height and width");
}

}  // namespace

LazyImage::LazyImage(const Column& column, int64_t row)
    : type_{column.dtype(), {column.shape(row).begin(), column.shape(row).end()}},
      given_(column.Slice(row, 1)) {
  if (IsVariable(type_.dtype) || type_.shape.size() < 2) return;
  Adopt(column.memory().Slice(given_.data() - column.memory().data(), std::ssize(given_.bytes(0))));
}

void LazyImage::Adopt(Array<char> elements) {
  const int64_t stride = size().width * channels() * ItemSize(type_.dtype);
  pixels_ = {size(), channels(), type_.dtype, elements.data(), stride, std::move(elements)};
  window_ = {0, 0, size()};
  decoder_.reset();
  resizing_.reset();
  output_ = {};
}

void LazyImage::SetSize(Size size) {
  type_.shape[0] = size.height;
  type_.shape[1] = size.width;
}

Status LazyImage::Decode(const DecodeOptions& options, bool apply_orientation) {
  RT_ASSIGN(file_, FileIn(given_, 0));
  RT_ASSIGN(decoder_, OpenImage(file(), options));
  const int orientation = apply_orientation ? OrientationOf(decoder_->exif()) : kUpright;
  if (const std::optional<Size>& least = options.reduce_to; least && LiesOnItsSide(orientation)) {
    DecodeOptions turned = options;
    turned.reduce_to = Size{least->width, least->height};
    RT_ASSIGN(decoder_, OpenImage(file(), turned));
  }
  type_ = {decoder_->dtype(), {0, 0}};
  if (decoder_->channels() > 1) type_.shape.push_back(decoder_->channels());
  window_ = {0, 0, decoder_->size()};
  SetSize(window_.size);
  if (orientation == kUpright) return {};
  RT_ASSIGN(const Pixels stored, decoder_->Read(window_));
  const Pixels upright = TurnUpright(stored, orientation);
  SetSize(upright.size);
  Adopt(upright.memory);
  return {};
}

Status LazyImage::Crop(const Box& box, std::string_view fill) {
  const Size before = size();
  if (box.top < 0 || box.left < 0 || box.bottom() > before.height || box.right() > before.width) {
    return Pad(box, fill);
  }
  if (output_.channels_first) RT_TRY(Materialize());
  Box& shown = resizing_ ? resizing_->wanted : window_;
  shown = shown.Inside({box.top, output_.flip ? before.width - box.right() : box.left, box.size});
  SetSize(box.size);
  return {};
}

Status LazyImage::Pad(const Box& box, std::string_view fill) {
  RT_TRY(CheckGrowth(size(), box.size));
  RT_TRY(Materialize());
  const Pixels padded = Pixels::Make(box.size, pixels_.channels, pixels_.dtype);
  if (fill.find_first_not_of(fill[0]) == std::string_view::npos) {
    std::ranges::fill(padded.memory, fill[0]);
  } else {
    for (char* to = padded.data; to < padded.memory.end();) to = CopyBytes(fill, to);
  }
  const int64_t left = std::max<int64_t>(box.left, 0);
  const int64_t right = std::min(box.right(), size().width);
  const int64_t bottom = std::min(box.bottom(), size().height);
  for (int64_t y = std::max<int64_t>(box.top, 0); y < bottom && left < right; ++y) {
    CopyBytes({pixels_.at(y, left), pixels_.at(y, right)}, padded.at(y - box.top, left - box.left));
  }
  SetSize(box.size);
  Adopt(padded.memory);
  return {};
}

Status LazyImage::Resize(Size size, const Filter& filter) {
  if (size == this->size()) return {};
  RT_TRY(CheckGrowth(this->size(), size));
  if (resizing_ || output_.any()) RT_TRY(Materialize());
  resizing_ = {size, filter, {0, 0, size}};
  SetSize(size);
  return {};
}

Status LazyImage::Flip() {
  if (output_.channels_first) RT_TRY(Materialize());
  output_.flip = !output_.flip;
  return {};
}

Status LazyImage::Normalize(const Normalization& normalization, bool channels_first) {
  channels_first &= type_.shape.size() > 2;
  if (type_.dtype != DType::kUInt8 && type_.dtype != DType::kFloat32) {
    RT_TRY(Materialize());
    Column floats;
    RT_TRY(
        CastColumn(Column(type_.dtype, 1, type_.shape, pixels_.memory), DType::kFloat32, &floats));
    type_.dtype = DType::kFloat32;
    Adopt(floats.memory());
  }
  if (output_.normalization != nullptr || output_.channels_first != channels_first) {
    RT_TRY(Materialize());
  }
  if (channels_first && !output_.channels_first) {
    // Each plane is an image of one channel.
    const Array<char> floats(NumElements(type_.shape) * int64_t{sizeof(float)});
    const int64_t planes = type_.shape[0];
    for (int64_t c = 0; c < planes; ++c) {
      const Pixels plane{{1, NumElements(type_.shape) / planes}, 1, type_.dtype, pixels_.at(c)};
      const Normalization own{{normalization.Mean(c)}, {normalization.Deviation(c)}};
      WriteImage(plane, {.normalization = &own}, &floats[floats.size() / planes * c]);
    }
    type_.dtype = DType::kFloat32;
    Adopt(floats);
    return {};
  }
  output_.normalization = &normalization;
  type_.dtype = DType::kFloat32;
  return {};
}

Status LazyImage::PutChannelsFirst() {
  if (type_.shape.size() == 2) return {};
  if (output_.channels_first) RT_TRY(Materialize());
  output_.channels_first = true;
  std::ranges::rotate(type_.shape, type_.shape.begin() + 2);
  return {};
}

Status LazyImage::Warp(const Affine& source, Interpolation interpolation, std::string_view fill) {
  if (defers()) RT_TRY(Materialize());
  Adopt(vision::Warp(pixels_, source, interpolation, fill).memory);
  return {};
}

// The given value is left as it is, since a failure may make the map run its row again.
Result<Pixels> LazyImage::Edit() {
  if (defers() || pixels_.data == given_.data()) RT_TRY(Materialize());
  return pixels_;
}

bool LazyImage::defers() const {
  return decoder_ || resizing_ || output_.any() || window_.size != pixels_.size;
}

Status LazyImage::WriteTo(char* out) {
  std::optional<Resampler> resampler;
  if (resizing_) {
    resampler.emplace(window_.size, resizing_->size, resizing_->wanted, resizing_->filter);
  }
  const Box needed = resampler ? window_.Inside(resampler->needs()) : window_;
  RT_ASSIGN(const Pixels source, decoder_ ? decoder_->Read(needed) : pixels_.Crop(needed));
  WriteImage(resampler ? resampler->Run(source) : source, output_, out);
  return {};
}

Status LazyImage::Materialize() {
  Array<char> elements(NumElements(type_.shape) * ItemSize(type_.dtype));
  RT_TRY(WriteTo(elements.data()));
  Adopt(std::move(elements));
  return {};
}

Result<Column> LazyImage::Elements() {
  if (IsVariable(type_.dtype) || type_.shape.size() < 2) return given_;
  if (defers()) RT_TRY(Materialize());
  return Column(type_.dtype, 1, type_.shape, pixels_.memory);
}

}  // namespace rowtree::vision
