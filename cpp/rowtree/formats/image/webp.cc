// WebP, through libwebp.
#ifdef ROWTREE_HAS_WEBP

#include <webp/decode.h>

#include "rowtree/base/bytes.h"
#include "rowtree/formats/image/image.h"

namespace rowtree {
namespace {

const uint8_t* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

Status CheckWebp(VP8StatusCode code) {
  if (code == VP8_STATUS_OK) return {};
  if (code == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
  return BadImage("WebP", code == VP8_STATUS_NOT_ENOUGH_DATA ? "it is cut short" : "it is damaged");
}

class WebpDecoder : public ImageDecoder {
 public:
  WebpDecoder(std::string_view bytes, const WebPDecoderConfig& config, bool alpha)
      : bytes_(bytes), config_(config), alpha_(alpha) {}

  Size size() const override { return {config_.input.height, config_.input.width}; }
  int64_t channels() const override { return alpha_ ? 4 : 3; }

  // Each chunk has a name and a length before its data, which is padded to an even length.
  std::string_view exif() const override {
    constexpr std::string_view kPrefix("Exif\0\0", 6);  // Some writers add JPEG's.
    for (size_t at = 12; at + 8 <= bytes_.size();) {
      const size_t length = Load<uint32_t>(&bytes_[at + 4]);
      const std::string_view data = bytes_.substr(at + 8, length);
      if (bytes_.substr(at, 4) == "EXIF")
        return data.substr(data.starts_with(kPrefix) ? kPrefix.size() : 0);
      at += 8 + length + (length % 2);
    }
    return {};
  }

  Result<Pixels> Read(const Box& box) override {
    const Pixels pixels = Pixels::Make(size(), channels());
    config_.output.colorspace = alpha_ ? MODE_RGBA : MODE_RGB;
    config_.output.is_external_memory = 1;
    config_.output.u.RGBA = {reinterpret_cast<uint8_t*>(pixels.data),
                             static_cast<int>(pixels.stride),
                             static_cast<size_t>(pixels.memory.size())};
    RT_TRY(CheckWebp(WebPDecode(Unsigned(bytes_), bytes_.size(), &config_)));
    return pixels.Crop(box);
  }

 private:
  std::string_view bytes_;
  WebPDecoderConfig config_;
  bool alpha_;
};

}  // namespace

Result<ImageDecoderPtr> OpenWebp(std::string_view bytes, const DecodeOptions& options) {
  WebPDecoderConfig config;
  if (WebPInitDecoderConfig(&config) == 0) return Status::Misuse("libwebp has another version");
  RT_TRY(CheckWebp(WebPGetFeatures(Unsigned(bytes), bytes.size(), &config.input)));
  if (config.input.has_animation != 0) return OpenRare(bytes, options);
  RT_TRY(CheckPixelLimit({config.input.height, config.input.width}, options));
  return std::make_unique<WebpDecoder>(bytes, config,
                                       options.unchanged && config.input.has_alpha != 0);
}

}  // namespace rowtree

#endif
