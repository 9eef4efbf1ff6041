// JPEG, through libjpeg-turbo.
#ifdef ROWTREE_HAS_JPEG

#include <csetjmp>
#include <cstdio>

// clang-format off: jerror.h depends on jpeglib.h, which depends on <cstdio>.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "rowtree/formats/image/image.h"

namespace rowtree {
namespace {

// Each scan may cost a pass over the image, for a few bytes. Encoders write about ten.
constexpr int kMostScans = 100;
// Colour is interpolated between neighbours, so pixels at the edge of a crop come out differently.
constexpr int64_t kCropMargin = 8;
constexpr size_t kMostZerosDecoded = 64;
constexpr int kExifMarker = JPEG_APP0 + 1;

// The inks are stored inverted, as Photoshop began to. This rounds as Pillow does.
Pixels CmykToRgb(const Pixels& cmyk) {
  const Pixels rgb = Pixels::Make(cmyk.size, 3);
  for (int64_t y = 0; y < cmyk.size.height; ++y) {
    const auto* from = reinterpret_cast<const uint8_t*>(cmyk.at(y));
    auto* to = reinterpret_cast<uint8_t*>(rgb.at(y));
    for (int64_t x = 0; x < cmyk.size.width; ++x, from += 4) {
      for (int c = 0; c < 3; ++c) *to++ = from[3] - ((((255 - from[c]) * from[3]) + 127) / 255);
    }
  }
  return rgb;
}

Pixels Inverted(const Pixels& pixels) {
  for (char& ink : pixels.memory) ink = static_cast<char>(~ink);
  return pixels;
}

class JpegDecoder : public ImageDecoder {
 public:
  JpegDecoder() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = Fail;
    errors_.emit_message = Warn;
    progress_.progress_monitor = WatchScans;
  }
  ~JpegDecoder() override { jpeg_destroy_decompress(&info_); }

  Status Open(std::string_view bytes, const DecodeOptions& options) {
    bytes_ = bytes;
    RT_TRY(Try([&] {
      jpeg_create_decompress(&info_);
      info_.progress = &progress_;
      jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_save_markers(&info_, kExifMarker, 0xffff);
      jpeg_read_header(&info_, TRUE);
    }));
    const Size stored{info_.image_height, info_.image_width};
    RT_TRY(CheckPixelLimit(stored, options));
    const Size least = options.reduce_to.value_or(stored);
    const int64_t spare = std::min(stored.height / least.height, stored.width / least.width);
    while (info_.scale_denom < 8 && 2 * info_.scale_denom <= spare) info_.scale_denom *= 2;
    unchanged_ = options.unchanged;
    if (info_.out_color_space != JCS_CMYK && !unchanged_) info_.out_color_space = JCS_RGB;
    return Try([&] { jpeg_calc_output_dimensions(&info_); });
  }

  Size size() const override { return {info_.output_height, info_.output_width}; }

  int64_t channels() const override { return unchanged_ ? info_.output_components : 3; }
  // Lossless JPEG, for one, is too new for some versions of the library.
  bool is_unsupported() const { return errors_.msg_code == JERR_SOF_UNSUPPORTED; }

  std::string_view exif() const override {
    constexpr std::string_view kPrefix("Exif\0\0", 6);
    for (auto* marker = info_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(kPrefix)) return data.substr(kPrefix.size());
    }
    return {};
  }

  Result<Pixels> Read(const Box& box) override {
    if (HasUsualSampling()) return ReadPart(box);
    RT_ASSIGN(const Pixels whole, ReadPart({0, 0, size()}));
    return whole.Crop(box);
  }

 private:
  // With other factors, libjpeg-turbo 2.1 loses its place when it skips rows.
  bool HasUsualSampling() const {
    for (int i = 0; i < info_.num_components; ++i) {
      const jpeg_component_info& component = info_.comp_info[i];
      if (std::max(component.h_samp_factor, component.v_samp_factor) > (i == 0 ? 2 : 1))
        return false;
    }
    return true;
  }

  Result<Pixels> ReadPart(const Box& box) {
    const Size whole = size();
    JDIMENSION left = 0;
    JDIMENSION width = whole.width;
    RT_TRY(Try([&] {
      jpeg_start_decompress(&info_);
      // A progressive image may be smoothed across blocks, and its scans are most of the work.
      if (jpeg_has_multiple_scans(&info_)) return;
      left = std::max<int64_t>(box.left - kCropMargin, 0);
      width = std::min(box.right() + kCropMargin, whole.width) - left;
      jpeg_crop_scanline(&info_, &left, &width);  // Moves `left` to the edge of a block.
    }));
    if (ran_out_ && !HasAllScans()) return BadImage("JPEG", "it is cut short");

    const Pixels read = Pixels::Make({box.size.height + 1, width}, info_.output_components);
    RT_TRY(Try([&] {
      if (box.top > 0) jpeg_skip_scanlines(&info_, box.top);
      ReadRows(read, 0, box.size.height);
      // Skipping to the very end would leave the rest unchecked.
      if (const int64_t rest = whole.height - box.bottom(); rest > 0) {
        if (rest > 1) jpeg_skip_scanlines(&info_, rest - 1);
        ReadRows(read, box.size.height, box.size.height + 1);
      }
    }));
    if (EndsInZeros()) return BadImage("JPEG", "zeros have taken the place of its data");
    Pixels wanted = read.Crop({0, box.left - left, box.size});
    if (info_.out_color_space != JCS_CMYK) return wanted;
    return unchanged_ ? Inverted(wanted) : CmykToRgb(wanted);
  }

  // Returns whether the scans that have begun hold every bit of every component.
  bool HasAllScans() const {
    for (int i = 0; i < info_.num_components; ++i) {
      if (info_.comp_info[i].quant_table == nullptr) return false;
      const auto lacks_bits = [](int bits) { return bits != 0; };
      if (info_.coef_bits != nullptr && std::ranges::any_of(info_.coef_bits[i], lacks_bits))
        return false;
    }
    return true;
  }

  // Whatever follows the last scan is not read: the library gets the end of the image in its place.
  void EndAfterLastScan() {
    if (info_.input_iMCU_row < info_.total_iMCU_rows || !HasAllScans()) return;
    info_.unread_marker = JPEG_EOI;
  }

  // libjpeg fails by a long jump, so nothing in `calls` may need its destructor.
  template <typename Calls>
  Status Try(const Calls& calls) {
    if (setjmp(failed_) != 0) return Failure();
    calls();
    return {};
  }

  Status Failure() {
    if (info_.input_scan_number > kMostScans) {
      return BadImage("JPEG", Cat("it has more than the limit of ", kMostScans, " scans"));
    }
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (ran_out_) return BadImage("JPEG", "it is cut short");
    char text[JMSG_LENGTH_MAX];
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), text);
    return BadImage("JPEG", text);
  }

  void ReadRows(const Pixels& pixels, int64_t y, int64_t end) {
    std::array<JSAMPROW, 16> rows{};
    while (y < end) {
      const int64_t count = std::min<int64_t>(std::ssize(rows), end - y);
      for (int64_t i = 0; i < count; ++i) rows[i] = reinterpret_cast<JSAMPROW>(pixels.at(y + i));
      y += jpeg_read_scanlines(&info_, rows.data(), count);
    }
  }

  // After most warnings libjpeg makes up pixels. These are quirks of writers that cost none.
  bool WarningIsHarmless() const {
    switch (errors_.msg_code) {
      case JWRN_JFIF_MAJOR:
      case JWRN_ADOBE_XFORM:
      case JWRN_NOT_SEQUENTIAL:
        return true;
      // Huffman decoding looks ahead, and warns again if it lacks bits. Arithmetic decoding does
      // not.
      case JWRN_JPEG_EOF:
        return info_.input_scan_number > 0 && !info_.arith_code;
      case JWRN_EXTRANEOUS_DATA:
        return info_.input_scan_number == 0 || FollowsPadding(errors_.msg_parm.i[0]);
      default:
        return false;
    }
  }

  // Returns how many of the last bytes that were read are zeros.
  size_t CountZerosRead() const {
    const std::string_view read = bytes_.substr(0, bytes_.size() - info_.src->bytes_in_buffer);
    return read.size() - 1 - read.find_last_not_of('\0');
  }

  // Bytes that are left over between scans are either padding, or a sign that one lost its way.
  bool FollowsPadding(size_t count) const {
    const size_t zeros = CountZerosRead();
    return zeros >= count && zeros <= count + kMostZerosDecoded;
  }

  // A run of zeros that reaches far back into the last scan, and goes on after it, was decoded.
  bool EndsInZeros() const {
    const jpeg_source_mgr& source = *info_.src;
    return !ran_out_ && source.bytes_in_buffer > 0 && *source.next_input_byte == 0 &&
           CountZerosRead() > kMostZerosDecoded;
  }

  static JpegDecoder& Self(j_common_ptr info) {
    return *static_cast<JpegDecoder*>(info->client_data);
  }
  [[noreturn]] static void Fail(j_common_ptr info) { std::longjmp(Self(info).failed_, 1); }
  static void Warn(j_common_ptr info, int level) {
    Self(info).ran_out_ |= info->err->msg_code == JWRN_JPEG_EOF;
    if (level < 0 && !Self(info).WarningIsHarmless()) Fail(info);
  }
  static void WatchScans(j_common_ptr info) {
    if (Self(info).info_.input_scan_number > kMostScans) Fail(info);
    Self(info).EndAfterLastScan();
  }

  std::string_view bytes_;
  bool unchanged_ = false;
  bool ran_out_ = false;  // The library has asked for bytes past the end.
  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf failed_{};
};

}  // namespace

Result<ImageDecoderPtr> OpenJpeg(std::string_view bytes, const DecodeOptions& options) {
  auto decoder = std::make_unique<JpegDecoder>();
  const Status status = decoder->Open(bytes, options);
  if (!status.ok() && decoder->is_unsupported()) return OpenRare(bytes, options);
  RT_TRY(status);
  return decoder;
}

}  // namespace rowtree

#endif
