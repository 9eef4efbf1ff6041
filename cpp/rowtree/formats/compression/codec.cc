#include "rowtree/formats/compression/codec.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "rowtree/base/libraries.h"
#include "rowtree/formats/corruption.h"

#ifdef ROWTREE_HAS_BZIP2
#include <bzlib.h>
#endif
#ifdef ROWTREE_HAS_ISAL
#include <isa-l/igzip_lib.h>
#endif
#ifdef ROWTREE_HAS_LZ4
#include <lz4.h>
#include <lz4frame.h>
#endif
#ifdef ROWTREE_HAS_SNAPPY
#include <snappy-c.h>
#endif
#ifdef ROWTREE_HAS_XZ
#include <lzma.h>
#endif
#ifdef ROWTREE_HAS_ZSTD
#include <zstd.h>
#include <zstd_errors.h>
#endif

namespace rowtree {
namespace {

// zlib, ISA-L, bzip2 and xz name their buffers alike.
template <typename Stream>
void Point(Stream* stream, std::string_view in, std::span<char> room) {
  stream->next_in = reinterpret_cast<decltype(stream->next_in)>(const_cast<char*>(in.data()));
  stream->avail_in = in.size();
  stream->next_out = reinterpret_cast<decltype(stream->next_out)>(room.data());
  stream->avail_out = room.size();
}

class Deflate final : public Decompressor {
 public:
  Deflate() {
    constexpr int kEitherHeader = 32;
    if (inflateInit2(&stream_, MAX_WBITS + kEitherHeader) != Z_OK) throw std::bad_alloc();
  }
  ~Deflate() override { inflateEnd(&stream_); }

 private:
  Progress Run(std::string_view in, std::span<char> room) override {
    if (between_streams()) inflateReset(&stream_);
    Point(&stream_, in, room);
    const int code = inflate(&stream_, Z_NO_FLUSH);
    if (code == Z_MEM_ERROR) throw std::bad_alloc();
    Progress made{in.size() - stream_.avail_in, room.size() - stream_.avail_out,
                  code == Z_STREAM_END};
    if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR) {
      made.fault = stream_.msg != nullptr ? stream_.msg : zError(code);
    }
    return made;
  }

  z_stream stream_{};
};

#ifdef ROWTREE_HAS_ISAL
// zlib reads each member's header, since it checks more of it and takes it in any pieces.
class IsalGzip final : public Decompressor {
 public:
  IsalGzip() {
    constexpr int kGzipHeader = 16;
    if (inflateInit2(&header_, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~IsalGzip() override { inflateEnd(&header_); }

 private:
  Progress Run(std::string_view in, std::span<char> room) override {
    if (between_streams()) {
      inflateReset(&header_);
      in_header_ = true;
    }
    if (in_header_) return ReadHeader(in, room);
    Point(&state_, in, room);
    if (isal_inflate(&state_) != ISAL_DECOMP_OK) return {.fault = kFault};
    return {in.size() - state_.avail_in, room.size() - state_.avail_out,
            state_.block_state == ISAL_BLOCK_FINISH};
  }

  Progress ReadHeader(std::string_view in, std::span<char> room) {
    constexpr int kBeforeBlock = 128;
    Point(&header_, in, room);
    if (inflate(&header_, Z_BLOCK) != Z_OK) return {.fault = kFault};
    if ((header_.data_type & kBeforeBlock) != 0) {
      in_header_ = false;
      isal_inflate_init(&state_);
      state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    }
    return {in.size() - header_.avail_in};
  }

  static constexpr const char* kFault = "not valid gzip";

  z_stream header_{};
  bool in_header_ = true;
  inflate_state state_{};
};
#endif

#ifdef ROWTREE_HAS_BZIP2
class Bzip2 final : public Decompressor {
 public:
  ~Bzip2() override { BZ2_bzDecompressEnd(&stream_); }

 private:
  Progress Run(std::string_view in, std::span<char> room) override {
    if (between_streams()) {
      BZ2_bzDecompressEnd(&stream_);
      if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
    }
    Point(&stream_, in, room);
    const int code = BZ2_bzDecompress(&stream_);
    if (code == BZ_MEM_ERROR) throw std::bad_alloc();
    return {in.size() - stream_.avail_in, room.size() - stream_.avail_out, code == BZ_STREAM_END,
            code < 0 ? "not valid bzip2" : nullptr};
  }

  bz_stream stream_{};
};
#endif

#ifdef ROWTREE_HAS_LZ4
class Lz4Frames final : public Decompressor {
 public:
  Lz4Frames() {
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context_, LZ4F_VERSION)) != 0) {
      throw std::bad_alloc();
    }
  }
  ~Lz4Frames() override { LZ4F_freeDecompressionContext(context_); }

 private:
  Progress Run(std::string_view in, std::span<char> room) override {
    size_t taken = in.size();
    size_t made = room.size();
    const size_t code = LZ4F_decompress(context_, room.data(), &made, in.data(), &taken, nullptr);
    if (LZ4F_isError(code) != 0) return {.fault = LZ4F_getErrorName(code)};
    return {taken, made, code == 0};
  }

  LZ4F_dctx* context_ = nullptr;
};
#endif

#ifdef ROWTREE_HAS_XZ
class Xz final : public Decompressor {
 public:
  ~Xz() override { lzma_end(&stream_); }

 private:
  Progress Run(std::string_view in, std::span<char> room) override {
    if (between_streams()) {
      // Zeros may pad the streams.
      if (in.starts_with('\0')) return {std::min(in.find_first_not_of('\0'), in.size()), 0, true};
      if (lzma_stream_decoder(&stream_, UINT64_MAX, 0) != LZMA_OK) throw std::bad_alloc();
    }
    Point(&stream_, in, room);
    const lzma_ret code = lzma_code(&stream_, LZMA_RUN);
    if (code == LZMA_MEM_ERROR) return {.lacks_window = true};
    const bool sound = code == LZMA_OK || code == LZMA_STREAM_END || code == LZMA_BUF_ERROR;
    return {in.size() - stream_.avail_in, room.size() - stream_.avail_out, code == LZMA_STREAM_END,
            sound ? nullptr : "not valid xz"};
  }

  lzma_stream stream_{};
};
#endif

#ifdef ROWTREE_HAS_ZSTD
class Zstd final : public Decompressor {
 public:
  explicit Zstd(Windows windows) {
    if (context_ == nullptr) throw std::bad_alloc();
    if (windows == Windows::kUsual) return;
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }
  ~Zstd() override { ZSTD_freeDCtx(context_); }

 private:
  Progress Run(std::string_view in, std::span<char> room) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{room.data(), room.size(), 0};
    const size_t code = ZSTD_decompressStream(context_, &to, &from);
    if (ZSTD_getErrorCode(code) == ZSTD_error_memory_allocation) return {.lacks_window = true};
    return {from.pos, to.pos, code == 0,
            ZSTD_isError(code) != 0 ? ZSTD_getErrorName(code) : nullptr};
  }

  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};
#endif

}  // namespace

Status CheckCodec(Codec codec) {
  constexpr std::array kLibraries = {"zlib", "bzip2", "lz4", "snappy", "xz", "zstd"};
  return CheckLibrary(kLibraries[static_cast<size_t>(codec)], "unpacking it");
}

Result<std::unique_ptr<Decompressor>> Decompressor::Make(Codec codec,
                                                         [[maybe_unused]] Windows windows) {
  RT_TRY(CheckCodec(codec));
  if (codec == Codec::kDeflate) return std::make_unique<Deflate>();
#ifdef ROWTREE_HAS_BZIP2
  if (codec == Codec::kBzip2) return std::make_unique<Bzip2>();
#endif
#ifdef ROWTREE_HAS_LZ4
  if (codec == Codec::kLz4) return std::make_unique<Lz4Frames>();
#endif
#ifdef ROWTREE_HAS_XZ
  if (codec == Codec::kXz) return std::make_unique<Xz>();
#endif
#ifdef ROWTREE_HAS_ZSTD
  if (codec == Codec::kZstd) return std::make_unique<Zstd>(windows);
#endif
  return Status::Misuse("the codec has no streams");
}

std::unique_ptr<Decompressor> Decompressor::MakeFastGzip() {
#ifdef ROWTREE_HAS_ISAL
  return std::make_unique<IsalGzip>();
#else
  return nullptr;
#endif
}

Status Decompressor::Step(std::string_view* in, std::span<char>* room) {
  constexpr size_t kMostAtOnce = 1 << 20;  // So that an interrupt is soon seen.
  const Progress progress =
      Run(in->substr(0, kMostAtOnce), room->first(std::min(room->size(), kMostAtOnce)));
  in->remove_prefix(progress.taken);
  *room = room->subspan(progress.made);
  between_streams_ = progress.ended;
  if (progress.lacks_window) {
    return {Status::Code::kOutOfMemory,
            "there is no memory for the compressed stream's window: pack it with a smaller one"};
  }
  if (progress.fault != nullptr) return DamagedStream(progress.fault);
  if (progress.taken > 0 || progress.made > 0 || progress.ended) return {};
  return Damaged("the compressed stream is cut short");
}

Result<size_t> UnpackBlock(Codec codec, [[maybe_unused]] std::string_view block,
                           [[maybe_unused]] std::span<char> room) {
#ifdef ROWTREE_HAS_LZ4
  if (codec == Codec::kLz4) {
    const int size = LZ4_decompress_safe(block.data(), room.data(), static_cast<int>(block.size()),
                                         static_cast<int>(room.size()));
    if (size >= 0) return static_cast<size_t>(size);
  }
#endif
#ifdef ROWTREE_HAS_SNAPPY
  if (codec == Codec::kSnappy) {
    size_t size = room.size();
    if (snappy_uncompress(block.data(), block.size(), room.data(), &size) == SNAPPY_OK) return size;
  }
#endif
  RT_TRY(CheckCodec(codec));
  return DamagedStream("a block does not unpack");
}

Status DamagedStream(std::string_view detail) {
  return Damaged("the compressed stream is damaged (", detail, ")");
}

}  // namespace rowtree
