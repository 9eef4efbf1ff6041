// The compression libraries, behind one interface.
#pragma once

#include <span>

#include "rowtree/base/status.h"

namespace rowtree {

// kDeflate is gzip or zlib.
enum class Codec : uint8_t { kDeflate, kBzip2, kLz4, kSnappy, kXz, kZstd };

// Fails, naming the package to install, if this build lacks the codec.
Status CheckCodec(Codec codec);

// Decompresses concatenated streams, each of which marks its own end. Snappy has no such streams.
class Decompressor {
 public:
  // A stream's header says how large a window it needs. Large corpora are often packed with
  // `zstd --long=31`, but no level alone gives more than 128 MiB.
  enum class Windows : uint8_t { kUsual, kLong };

  static Result<std::unique_ptr<Decompressor>> Make(Codec codec, Windows windows);
  // Returns a faster decompressor of gzip, or null if this build has none. It agrees with the usual
  // one on sound streams. But it explains no damage, and may hold back bytes that came before it.
  static std::unique_ptr<Decompressor> MakeFastGzip();
  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  // Decompresses from the front of `in` into the front of `room`, and shortens both, even if it
  // fails. If `in` is empty and nothing comes out, it fails, because the stream is truncated.
  Status Step(std::string_view* in, std::span<char>* room);
  // Whether the input so far ends at the end of a stream.
  bool between_streams() const { return between_streams_; }

 protected:
  struct Progress {
    size_t taken = 0;
    size_t made = 0;
    bool ended = false;
    const char* fault = nullptr;
    bool lacks_window = false;
  };

  // Makes one call of the library, and starts a new stream if the last has ended.
  virtual Progress Run(std::string_view in, std::span<char> room) = 0;

 private:
  bool between_streams_ = true;
};

// Unpacks one raw block of LZ4 or Snappy, which must fit in `room`, and returns its size.
Result<size_t> UnpackBlock(Codec codec, std::string_view block, std::span<char> room);

// Returns the DataError "the compressed stream is damaged (`detail`): ...".
Status DamagedStream(std::string_view detail);

}  // namespace rowtree
