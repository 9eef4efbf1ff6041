// Compressing, for saves.
#pragma once

#include <optional>

#include "rowtree/formats/compression/codec.h"

namespace rowtree {

// Returns the codec that a save uses for a name that ends in `suffix`, such as ".gz".
std::optional<Codec> CodecOfSuffix(std::string_view suffix);

// Returns a piece of a file, whose pieces can be made in any order. It is one whole stream with a
// checksum, and readers take a series of those as one. For gzip it is only some blocks.
Result<std::string> Compress(Codec codec, std::string_view bytes);

// What goes around the blocks of a gzip file. It has one member, since some readers, such as
// Python's tarfile, stop at the end of the first.
class GzipFrame {
 public:
  static constexpr std::string_view kStart{"\x1f\x8b\x08\0\0\0\0\0\0\x03", 10};

  void Add(std::string_view plain);
  std::string End() const;

 private:
  uint32_t checksum_ = 0;
  uint32_t size_ = 0;  // The format wraps it around.
};

}  // namespace rowtree
