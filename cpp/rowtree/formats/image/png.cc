// PNG, through libpng.
#ifdef ROWTREE_HAS_PNG

#include <png.h>

#include "rowtree/base/bytes.h"
#include "rowtree/formats/image/image.h"

namespace rowtree {
namespace {

constexpr const char* kCutShort = "it is cut short";

class PngDecoder : public ImageDecoder {
 public:
  PngDecoder(std::string_view bytes, bool unchanged)
      : bytes_(bytes), unread_(bytes), unchanged_(unchanged) {}
  ~PngDecoder() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  Status Open(const DecodeOptions& options) {
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, Fail, Warn);
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) throw std::bad_alloc();
    RT_TRY(Try([&] {
      png_set_read_fn(png_, this, Feed);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // We have our own.
      png_set_crc_action(png_, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
      // Texts and profiles change no pixel, and could inflate to any size.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png_, info_);
    }));
    return CheckPixelLimit(size(), options);
  }

  Size size() const override {
    return {png_get_image_height(png_, info_), png_get_image_width(png_, info_)};
  }

  int64_t channels() const override { return unchanged_ ? png_get_channels(png_, info_) : 3; }
  DType dtype() const override {
    return unchanged_ && png_get_bit_depth(png_, info_) == 16 ? DType::kUInt16 : DType::kUInt8;
  }

  // The chunk may follow the pixels, where libpng would find it too late.
  std::string_view exif() const override {
    constexpr size_t kSignature = 8;
    constexpr size_t kFraming = 12;  // A length and a type before the data, and a CRC after.
    for (size_t at = kSignature; at + kFraming <= bytes_.size();) {
      const size_t length = __builtin_bswap32(Load<uint32_t>(&bytes_[at]));
      if (bytes_.substr(at + 4, 4) == "eXIf") return bytes_.substr(at + 8, length);
      at += kFraming + length;
    }
    return {};
  }

  Result<Pixels> Read(const Box& box) override {
    const Pixels pixels = Pixels::Make(size(), channels(), dtype());
    const Status status = Try([&] {
      if (unchanged_) {
        png_set_packing(png_);
        png_set_swap(png_);
      } else {
        png_set_expand(png_);
        png_set_strip_16(png_);
        png_set_strip_alpha(png_);
        png_set_gray_to_rgb(png_);
      }
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      for (int pass = 0; pass < passes; ++pass) {
        for (int64_t y = 0; y < pixels.size.height; ++y) {
          png_read_row(png_, reinterpret_cast<png_bytep>(pixels.at(y)), nullptr);
        }
      }
    });
    // The last row is followed by checksums, which a cut may have taken alone.
    const bool has_all_rows = png_get_current_pass_number(png_) >= PNG_INTERLACE_ADAM7_PASSES ||
                              png_get_current_row_number(png_) >= pixels.size.height;
    if (!has_all_rows || fault_ != kCutShort) RT_TRY(status);
    return pixels.Crop(box);
  }

 private:
  // libpng fails by a long jump, so nothing in `calls` may need its destructor.
  template <typename Calls>
  Status Try(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) return BadImage("PNG", fault_);
    calls();
    return {};
  }

  static void Feed(png_structp png, png_bytep to, size_t size) {
    std::string_view& unread = static_cast<PngDecoder*>(png_get_io_ptr(png))->unread_;
    if (size > unread.size()) png_error(png, kCutShort);
    CopyBytes(unread.substr(0, size), reinterpret_cast<char*>(to));
    unread.remove_prefix(size);
    // libpng then asks for no more pixels than a cut file has.
    png_set_compression_buffer_size(png, std::clamp<size_t>(unread.size(), 1, PNG_IDAT_READ_SIZE));
  }
  [[noreturn]] static void Fail(png_structp png, png_const_charp fault) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->fault_ = fault;
    png_longjmp(png, 1);
  }
  // If zlib's checksum is read after the last row, libpng only warns that it is wrong.
  static void Warn(png_structp png, png_const_charp warning) {
    if (std::string_view(warning).ends_with("incorrect data check")) Fail(png, warning);
  }

  std::string_view bytes_;
  std::string_view unread_;
  bool unchanged_;
  std::string fault_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

}  // namespace

Result<ImageDecoderPtr> OpenPng(std::string_view bytes, const DecodeOptions& options) {
  auto decoder = std::make_unique<PngDecoder>(bytes, options.unchanged);
  RT_TRY(decoder->Open(options));
  return decoder;
}

}  // namespace rowtree

#endif
