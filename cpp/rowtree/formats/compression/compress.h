// Compressing, for saves.
#pragma once

#include <optional>

#include "rowtree/formats/compression/codec.h"

namespace rowtree {

// Returns the codec that a save uses for a name that ends in `suffix`, such as ".gz".
std::optional<Codec> CodecOfSuffix(std::string_view suffix);

// Returns one whole stream, with a checksum. Readers take a series of such streams as one file.
Result<std::string> Compress(Codec codec, std::string_view bytes);

}  // namespace rowtree
