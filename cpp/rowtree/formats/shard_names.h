// What the files of a saved set are called.
#pragma once

#include <array>

#include "rowtree/data/names.h"

namespace rowtree {

// How a save as NAME names several files. A single file is always called NAME.
enum class Naming : uint8_t {
  kMindRecord,  // NAME0, NAME1 ..., each with a side file that adds ".db".
  kOfCount,     // stem-00000-of-00004.suffix
  kTokens,      // As kOfCount, with the suffix ".bin". Each has a side file that ends in ".idx".
};

// Returns the number with zeros in front, so that it has at least `width` digits.
std::string Padded(int64_t number, size_t width);

// The suffixes which say that a file is compressed, whether or not rowtree has the codec.
inline constexpr auto kCompressionSuffixes = std::to_array<std::string_view>(
    {".br", ".bz2", ".deflate", ".gz", ".gzip", ".lz4", ".lzma", ".lzo", ".snappy", ".xz", ".z",
     ".zip", ".zlib", ".zst", ".zstd", ".zz"});

// Returns the one of those that ends `name` in any letter case, or else "".
std::string CompressionSuffix(const std::string& name);

// Returns the names of the `count` data files of a save as `name`.
NameList ShardNames(Naming naming, const std::string& name, int64_t count);
// Returns true if `entry` is among the `kOfCount` names of a save as `name`, for some count.
bool IsOfCountShard(const std::string& entry, const std::string& name);
// Returns "a.idx" for "a.bin", and "" for a name with another suffix.
std::string TokenIndexOf(const std::string& name);
// Appends the names of the data files' side files, which are their indexes.
NameList WithSideFiles(Naming naming, NameList names);

// Fails if the files could not be made, or could not be opened by the format's own tools.
Status CheckShardNames(Naming naming, const std::string& name, int64_t count);

}  // namespace rowtree
