#include "rowtree/formats/inflate.h"

#include <zlib.h>

#include "rowtree/core/buffer.h"
#include "rowtree/core/interrupt.h"

namespace rowtree {
namespace {

class InflateStream : public ByteStream {
 public:
  explicit InflateStream(std::unique_ptr<ByteStream> source) : source_(std::move(source)) {
    constexpr int kEitherHeader = 32;
    if (inflateInit2(&zlib_, MAX_WBITS + kEitherHeader) != Z_OK) throw std::bad_alloc();
  }
  InflateStream(const InflateStream&) = delete;
  InflateStream& operator=(const InflateStream&) = delete;
  ~InflateStream() override { inflateEnd(&zlib_); }

  Result<size_t> Read(char* to, size_t size) override {
    const auto room = static_cast<uInt>(std::min<size_t>(size, kMostAtOnce));
    zlib_.next_out = reinterpret_cast<Bytef*>(to);
    zlib_.avail_out = room;
    while (zlib_.avail_out == room && failure_.ok() && !ended_) failure_ = Step();
    // Bytes that came before a failure are handed over first.
    if (zlib_.avail_out == room) RT_TRY(failure_);
    return size_t{room - zlib_.avail_out};
  }

 private:
  static constexpr size_t kMostAtOnce = 1 << 20;

  Status Step() {
    RT_TRY(CheckInterrupt());
    if (zlib_.avail_in == 0) {
      RT_ASSIGN(zlib_.avail_in, source_->Read(input_.data(), input_.size()));
      zlib_.next_in = reinterpret_cast<Bytef*>(input_.data());
      ended_ = zlib_.avail_in == 0 && between_streams_;
      if (ended_) return {};
    }
    const int outcome = inflate(&zlib_, Z_NO_FLUSH);
    between_streams_ = outcome == Z_STREAM_END;
    if (outcome == Z_OK || (between_streams_ && inflateReset(&zlib_) == Z_OK)) return {};
    if (outcome == Z_BUF_ERROR) {
      return Status::DataError("the compressed stream is cut short: copy or write the file again");
    }
    return Status::DataError("the compressed stream is damaged (",
                             zlib_.msg != nullptr ? zlib_.msg : zError(outcome),
                             "): copy or write the file again");
  }

  std::unique_ptr<ByteStream> source_;
  Array<char> input_{128 << 10};
  z_stream zlib_{};
  bool between_streams_ = false;
  bool ended_ = false;
  Status failure_;
};

}  // namespace

bool LooksDeflated(std::string_view head) {
  if (head.size() < 2) return false;
  const auto first = static_cast<uint8_t>(head[0]);
  const auto second = static_cast<uint8_t>(head[1]);
  const bool zlib = (first & 0x8f) == Z_DEFLATED && ((first << 8) | second) % 31 == 0;
  return zlib || (first == 0x1f && second == 0x8b);
}

std::unique_ptr<ByteStream> Inflate(std::unique_ptr<ByteStream> compressed) {
  return std::make_unique<InflateStream>(std::move(compressed));
}

}  // namespace rowtree
