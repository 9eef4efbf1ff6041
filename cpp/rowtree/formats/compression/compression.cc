#include "rowtree/formats/compression/compression.h"

#include "rowtree/base/bytes.h"
#include "rowtree/data/buffer.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

using namespace std::string_view_literals;

class UnpackedStream : public ByteStream {
 public:
  UnpackedStream(std::unique_ptr<ByteStream> source, std::unique_ptr<Decompressor> decompressor,
                 Codec codec)
      : source_(std::move(source)), decompressor_(std::move(decompressor)), codec_(codec) {}

  Result<size_t> Read(char* to, size_t size) override {
    std::span room(to, size);
    while (room.size() == size && failure_.ok() && !ended_) failure_ = Step(&room);
    // Bytes that came before a failure are handed over first.
    if (room.size() == size) RT_TRY(failure_);
    return size - room.size();
  }

 private:
  Status Step(std::span<char>* room) {
    RT_TRY(CheckInterrupt());
    if (input_.empty()) {
      RT_ASSIGN(const size_t count, source_->Read(buffer_.data(), buffer_.size()));
      input_ = {buffer_.data(), count};
      ended_ = count == 0 && decompressor_->between_streams();
      if (ended_) return {};
    }
    // As for gzip(1), zeros may pad the file. If data follows them, they may have replaced some.
    padded_ |=
        codec_ == Codec::kDeflate && decompressor_->between_streams() && input_.starts_with('\0');
    if (!padded_) return decompressor_->Step(&input_, room);
    const bool zeros = std::exchange(input_, {}).find_first_not_of('\0') == std::string_view::npos;
    return zeros ? Status() : DamagedStream("data follows a run of zeros");
  }

  std::unique_ptr<ByteStream> source_;
  std::unique_ptr<Decompressor> decompressor_;
  Codec codec_;
  Array<char> buffer_{128 << 10};
  std::string_view input_;
  bool padded_ = false;
  bool ended_ = false;
  Status failure_;
};

// Reads `fast` until it meets damage, and then goes on from the same byte of `exact`. So the bytes
// before the damage and the error do not depend on which libraries the build has.
class FastUntilDamage : public ByteStream {
 public:
  FastUntilDamage(std::unique_ptr<ByteStream> fast, std::unique_ptr<ByteStream> exact)
      : fast_(std::move(fast)), exact_(std::move(exact)) {}

  Result<size_t> Read(char* to, size_t size) override {
    if (fast_) {
      Result<size_t> count = fast_->Read(to, size);
      if (count.ok()) behind_ += *count;
      if (count.status().code() != Status::Code::kDataError) return count;
      fast_.reset();
    }
    while (behind_ > 0) {
      RT_ASSIGN(const size_t count, exact_->Read(to, std::min(size, behind_)));
      if (count == 0) return DamagedStream("it ends early");
      behind_ -= count;
    }
    return exact_->Read(to, size);
  }

 private:
  std::unique_ptr<ByteStream> fast_;
  std::unique_ptr<ByteStream> exact_;
  size_t behind_ = 0;
};

// In these, '?' stands for any byte.
constexpr auto kMagics = std::to_array<std::pair<std::string_view, Codec>>({
    {"\x1f\x8b", Codec::kDeflate},
    {"\x78\x01", Codec::kDeflate},  // Of zlib's four usual headers, "x^" is text.
    {"\x78\x9c", Codec::kDeflate},
    {"\x78\xda", Codec::kDeflate},
    {"BZh?1AY&SY", Codec::kBzip2},
    {"BZh?\x17\x72\x45\x38\x50\x90", Codec::kBzip2},  // An empty stream.
    {"\x04\x22\x4d\x18", Codec::kLz4},
    {"\xfd\x37\x7a\x58\x5a\x00"sv, Codec::kXz},
    {"\x28\xb5\x2f\xfd", Codec::kZstd},
    {"?\x2a\x4d\x18", Codec::kZstd},  // A skippable frame, with which pzstd starts.
});

// Returns the size in a zstd frame's header (RFC 8878, 3.1.1.1), or 0 if it has none of 4 or 8
// bytes. The shorter forms are for frames of less than 66 KB.
int64_t ZstdContentSize(std::string_view head) {
  constexpr size_t kLongestHeader = 18;
  if (head.size() < kLongestHeader || !head.starts_with("\x28\xb5\x2f\xfd")) return 0;
  const auto flags = static_cast<uint8_t>(head[4]);
  const size_t window_bytes = (flags & 0x20) != 0 ? 0 : 1;
  const size_t dictionary_bytes = (1U << (flags & 3)) / 2;
  const char* field = &head[5 + window_bytes + dictionary_bytes];
  return flags >> 6 == 3 ? Load<int64_t>(field) : flags >> 6 == 2 ? Load<uint32_t>(field) : 0;
}

}  // namespace

bool LooksDeflated(std::string_view head) {
  if (head.size() < 2) return false;
  const auto first = static_cast<uint8_t>(head[0]);
  const auto second = static_cast<uint8_t>(head[1]);
  const bool zlib = (first & 0x8f) == 8 && ((first << 8) | second) % 31 == 0;
  return zlib || (first == 0x1f && second == 0x8b);
}

std::optional<Codec> CodecOfHead(std::string_view head) {
  const auto fits = [](char wanted, char byte) { return wanted == '?' || wanted == byte; };
  for (const auto& [magic, codec] : kMagics) {
    if (std::ranges::equal(magic, head.substr(0, magic.size()), fits)) return codec;
  }
  return std::nullopt;
}

int64_t GuessUnpackedSize(int64_t size, std::string_view head, std::string_view tail) {
  constexpr int64_t kUsualRatio = 4;
  constexpr int64_t kBestDeflateRatio = 1032;
  constexpr int64_t kBestZstdRatio = 1 << 15;
  const int64_t usual = kUsualRatio * size;
  int64_t stated = 0;
  if (IsGzip(head) && tail.size() >= sizeof(uint32_t)) {
    // The file has only the low 32 bits.
    constexpr int64_t kWrap = int64_t{1} << 32;
    stated = Load<uint32_t>(&tail[tail.size() - sizeof(uint32_t)]);
    stated += std::max<int64_t>((usual - stated + (kWrap / 2)) / kWrap, 0) * kWrap;
    if (stated / kBestDeflateRatio > size) return usual;
  } else {
    stated = ZstdContentSize(head);
    if (stated / kBestZstdRatio > size) return usual;
  }
  return stated >= size - (size / 8) ? stated : usual;
}

Result<std::optional<Codec>> FindCodec(const File& file) {
  RT_ASSIGN(const std::string head, ReadHead(file, 16));
  if (const std::optional<Codec> codec = CodecOfHead(head)) {
    RT_TRY(CheckCodec(*codec).At(FileName{file.path()}));
    return codec;
  }
  // Hadoop's framing has no magic number, only a size, and would pass for text with odd bytes.
  const std::string& path = file.path();
  if (head.starts_with('\0') && (path.ends_with(".snappy") || path.ends_with(".lz4"))) {
    return Status::DataError(FileName{path}, " is packed in Hadoop's own framing, which rowtree ",
                             "reads only in SequenceFiles: unpack it with `hadoop fs -text`");
  }
  return std::nullopt;
}

Result<std::unique_ptr<ByteStream>> OpenCompressed(const File& file, Codec codec) {
  RT_ASSIGN(auto decompressor, Decompressor::Make(codec, Decompressor::Windows::kLong));
  RT_ASSIGN(auto source, file.OpenStream());
  auto exact = std::make_unique<UnpackedStream>(std::move(source), std::move(decompressor), codec);
  decompressor = codec == Codec::kDeflate ? Decompressor::MakeFastGzip() : nullptr;
  if (!decompressor) return exact;
  // A zlib stream fails as gzip at its first byte, and so is left to `exact`.
  RT_ASSIGN(source, file.OpenStream());
  return std::make_unique<FastUntilDamage>(
      std::make_unique<UnpackedStream>(std::move(source), std::move(decompressor), codec),
      std::move(exact));
}

}  // namespace rowtree
