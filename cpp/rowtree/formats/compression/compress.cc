#include "rowtree/formats/compression/compress.h"

#define ZLIB_CONST
#include <zlib.h>

#ifdef ROWTREE_HAS_BZIP2
#include <bzlib.h>
#endif
#ifdef ROWTREE_HAS_LZ4
#include <lz4frame.h>
#endif
#ifdef ROWTREE_HAS_XZ
#include <lzma.h>
#endif
#ifdef ROWTREE_HAS_ZSTD
#include <zstd.h>
#endif

#include "rowtree/base/bytes.h"

namespace rowtree {
namespace {

// Each of these fills the front of `room` and returns the size, or 0 if it ran out of memory.

size_t CompressDeflate(std::string_view bytes, std::span<char> room) {
  z_stream zlib{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                .avail_in = static_cast<uInt>(bytes.size()),
                .next_out = reinterpret_cast<Bytef*>(room.data()),
                .avail_out = static_cast<uInt>(room.size())};
  const bool whole = deflateInit2(&zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, 8,
                                  Z_DEFAULT_STRATEGY) == Z_OK &&
                     deflate(&zlib, Z_SYNC_FLUSH) == Z_OK;
  deflateEnd(&zlib);
  return whole ? zlib.total_out : 0;
}

#ifdef ROWTREE_HAS_BZIP2
size_t CompressBzip2(std::string_view bytes, std::span<char> room) {
  auto size = static_cast<unsigned>(room.size());
  const int result = BZ2_bzBuffToBuffCompress(room.data(), &size, const_cast<char*>(bytes.data()),
                                              bytes.size(), /*blockSize100k=*/9, 0, 0);
  return result == BZ_OK ? size : 0;
}
#endif

#ifdef ROWTREE_HAS_LZ4
size_t CompressLz4(std::string_view bytes, std::span<char> room) {
  LZ4F_preferences_t options{};
  options.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
  const size_t size =
      LZ4F_compressFrame(room.data(), room.size(), bytes.data(), bytes.size(), &options);
  return LZ4F_isError(size) != 0 ? 0 : size;
}
#endif

#ifdef ROWTREE_HAS_XZ
size_t CompressXz(std::string_view bytes, std::span<char> room) {
  constexpr uint32_t kPreset = 1;  // Its dictionary is 1 MiB, and a save's streams are no longer.
  size_t size = 0;
  const lzma_ret result = lzma_easy_buffer_encode(
      kPreset, LZMA_CHECK_CRC64, nullptr, reinterpret_cast<const uint8_t*>(bytes.data()),
      bytes.size(), reinterpret_cast<uint8_t*>(room.data()), &size, room.size());
  return result == LZMA_OK ? size : 0;
}
#endif

#ifdef ROWTREE_HAS_ZSTD
size_t CompressZstd(std::string_view bytes, std::span<char> room) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) return 0;
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const size_t size =
      ZSTD_compress2(context.get(), room.data(), room.size(), bytes.data(), bytes.size());
  return ZSTD_isError(size) != 0 ? 0 : size;
}
#endif

}  // namespace

std::optional<Codec> CodecOfSuffix(std::string_view suffix) {
  if (suffix == ".gz") return Codec::kDeflate;
  if (suffix == ".bz2") return Codec::kBzip2;
  if (suffix == ".lz4") return Codec::kLz4;
  if (suffix == ".xz") return Codec::kXz;
  if (suffix == ".zst") return Codec::kZstd;
  return std::nullopt;
}

void GzipFrame::Add(std::string_view plain) {
  checksum_ = crc32_z(checksum_, reinterpret_cast<const Bytef*>(plain.data()), plain.size());
  size_ += plain.size();
}

std::string GzipFrame::End() const {
  std::string end("\3\0........", 10);  // It starts with a last block, which is empty.
  Store(&end[2], checksum_);
  Store(&end[6], size_);
  return end;
}

Result<std::string> Compress(Codec codec, std::string_view bytes) {
  RT_TRY(CheckCodec(codec));
  size_t (*compress)(std::string_view, std::span<char>) = nullptr;
  if (codec == Codec::kDeflate) compress = CompressDeflate;
#ifdef ROWTREE_HAS_BZIP2
  if (codec == Codec::kBzip2) compress = CompressBzip2;
#endif
#ifdef ROWTREE_HAS_LZ4
  if (codec == Codec::kLz4) compress = CompressLz4;
#endif
#ifdef ROWTREE_HAS_XZ
  if (codec == Codec::kXz) compress = CompressXz;
#endif
#ifdef ROWTREE_HAS_ZSTD
  if (codec == Codec::kZstd) compress = CompressZstd;
#endif
  if (compress == nullptr) return Status::Misuse("the codec has no streams");

  // bzip2 has the worst bound of them all: 1% and 600 bytes more than it was given.
  std::string packed(bytes.size() + (bytes.size() / 64) + 1024, '\0');
  packed.resize(compress(bytes, packed));
  if (packed.empty()) throw std::bad_alloc();
  return packed;
}

}  // namespace rowtree
