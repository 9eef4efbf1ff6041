#include "rowtree/formats/image/image.h"

#include "rowtree/base/libraries.h"

namespace rowtree {
namespace {

class AlreadyDecoded : public ImageDecoder {
 public:
  explicit AlreadyDecoded(DecodedImage image) : image_(std::move(image)) {}

  Size size() const override { return image_.pixels.size; }
  int64_t channels() const override { return image_.pixels.channels; }
  DType dtype() const override { return image_.pixels.dtype; }
  std::string_view exif() const override { return image_.exif; }
  Result<Pixels> Read(const Box& box) override { return image_.pixels.Crop(box); }

 private:
  DecodedImage image_;
};

}  // namespace

std::string_view ImageFormatOf(std::string_view bytes) {
  using namespace std::string_view_literals;
  struct Signature {
    size_t offset;
    std::string_view magic;
    std::string_view format;
  };
  static constexpr Signature kSignatures[] = {
      {0, "\xff\xd8\xff", "JPEG"},
      {0, "\x89PNG\r\n\x1a\n", "PNG"},
      {0, "GIF8", "GIF"},
      {0, "BM", "BMP"},
      {0, "II*\0"sv, "TIFF"},
      {0, "MM\0*"sv, "TIFF"},
      {0, "P5", "PGM"},
      {0, "P6", "PPM"},
      {8, "WEBP", "WebP"},
      {4, "ftypavi", "AVIF"},
      {4, "ftyphei", "HEIC"},
      {4, "ftypmif", "HEIC"},
  };
  for (const auto& [offset, magic, format] : kSignatures) {
    if (bytes.size() > offset && bytes.substr(offset).starts_with(magic)) return format;
  }
  return {};
}

Result<ImageDecoderPtr> OpenImage(std::string_view bytes, const DecodeOptions& options) {
  const std::string_view format = ImageFormatOf(bytes);
  if (format == "JPEG") return OpenJpeg(bytes, options);
  if (format == "PNG") return OpenPng(bytes, options);
  if (format == "WebP") return OpenWebp(bytes, options);
  if (bytes.empty()) return Status::DataError("the image is empty: replace it, or skip it");
  return OpenRare(bytes, options);
}

Result<ImageDecoderPtr> OpenRare(std::string_view bytes, const DecodeOptions& options) {
  if (options.decode_rare != nullptr) {
    Result<DecodedImage> image = options.decode_rare(bytes, options);
    if (image.ok()) return std::make_unique<AlreadyDecoded>(std::move(*image));
    // That code says that the host does not know the format either.
    if (image.status().code() != Status::Code::kUnsupported) return image.status();
  }
  if (const std::string_view format = ImageFormatOf(bytes); !format.empty()) {
    return BadImage(format, "it is damaged, or no decoder here reads its kind");
  }
  return Status::DataError("this is no image in a known format, since it starts with ",
                           Quote(bytes.substr(0, 16)), ": replace it, or skip it");
}

Status CheckPixelLimit(Size size, const DecodeOptions& options) {
  if (size.area() <= options.max_pixels) return {};
  return Status::DataError("the image claims ", size, " pixels, past the limit of ",
                           options.max_pixels, ": if that is true, raise Decode's max_pixels");
}

Status BadImage(std::string_view format, std::string_view fault) {
  return Status::DataError("the ", format, " image cannot be decoded (", fault,
                           "): replace it, or ", PythonOrShell("give the map ", "pass "),
                           Argument{"on_error", "'skip'"});
}

// Misuse, since a missing library is no bad row that could be skipped.

#ifndef ROWTREE_HAS_JPEG
Result<ImageDecoderPtr> OpenJpeg(std::string_view /*bytes*/, const DecodeOptions& /*options*/) {
  return Status::Misuse(CheckLibrary("jpeg", "decoding a JPEG image").message());
}
#endif

#ifndef ROWTREE_HAS_WEBP
Result<ImageDecoderPtr> OpenWebp(std::string_view /*bytes*/, const DecodeOptions& /*options*/) {
  return Status::Misuse(CheckLibrary("webp", "decoding a WebP image").message());
}
#endif

#ifndef ROWTREE_HAS_PNG
Result<ImageDecoderPtr> OpenPng(std::string_view /*bytes*/, const DecodeOptions& /*options*/) {
  return Status::Misuse(CheckLibrary("png", "decoding a PNG image").message());
}
#endif

}  // namespace rowtree
