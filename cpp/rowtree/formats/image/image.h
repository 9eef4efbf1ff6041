// Decoding image files.
#pragma once

#include "rowtree/formats/image/pixels.h"

namespace rowtree {

inline constexpr int64_t kDefaultMaxPixels = int64_t{1} << 27;

struct DecodedImage {
  Pixels pixels;
  std::string exif;
};

struct DecodeOptions {
  // Lets a JPEG be decoded at a half, a quarter or an eighth, if that is still this large.
  std::optional<Size> reduce_to = std::nullopt;
  int64_t max_pixels = kDefaultMaxPixels;
  // Keeps the file's own channels, depth and palette numbers. Otherwise the result is uint8 RGB.
  bool unchanged = false;
  // The host's decoder of the formats that have none here. It may be null.
  Result<DecodedImage> (*decode_rare)(std::string_view bytes, const DecodeOptions&) = nullptr;
};

// An image whose header has been read. Its bytes must outlive it.
class ImageDecoder {
 public:
  virtual ~ImageDecoder() = default;

  virtual Size size() const = 0;
  virtual int64_t channels() const = 0;
  virtual DType dtype() const { return DType::kUInt8; }
  // Returns the EXIF data from its TIFF header on, or an empty view.
  virtual std::string_view exif() const = 0;
  // Decodes the pixels in `box`, and may be called only once. It detects damage outside the box
  // too.
  virtual Result<Pixels> Read(const Box& box) = 0;
};

using ImageDecoderPtr = std::unique_ptr<ImageDecoder>;

// Returns "JPEG", "PNG", "WebP" or the name of a rarer format, going by the first bytes. The result
// is empty if they match no format.
std::string_view ImageFormatOf(std::string_view bytes);

Result<ImageDecoderPtr> OpenImage(std::string_view bytes, const DecodeOptions& options = {});

// Only the decoders and `OpenImage` call these.
Result<ImageDecoderPtr> OpenJpeg(std::string_view bytes, const DecodeOptions& options);
Result<ImageDecoderPtr> OpenPng(std::string_view bytes, const DecodeOptions& options);
Result<ImageDecoderPtr> OpenWebp(std::string_view bytes, const DecodeOptions& options);
Result<ImageDecoderPtr> OpenRare(std::string_view bytes, const DecodeOptions& options);
Status CheckPixelLimit(Size size, const DecodeOptions& options);
Status BadImage(std::string_view format, std::string_view fault);

}  // namespace rowtree
