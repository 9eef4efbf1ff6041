// Files that are compressed as a whole.
#pragma once

#include "rowtree/formats/compression/codec.h"
#include "rowtree/io/file.h"

namespace rowtree {

// Whether `head` starts as a gzip or a zlib stream does.
bool LooksDeflated(std::string_view head);

inline bool IsGzip(std::string_view head) { return head.starts_with("\x1f\x8b"); }

// Returns the codec whose magic number starts `head`, if there is one. No text starts with any.
std::optional<Codec> CodecOfHead(std::string_view head);

// Returns the codec of a file. It fails if this build lacks it, and for the .snappy and .lz4 files
// of Hadoop.
Result<std::optional<Codec>> FindCodec(const File& file);

// Estimates what a compressed file of `size` bytes unpacks to, from its first and last bytes. A
// gzip file says so at its end and a zstd file may at its start, but each only of one stream.
int64_t GuessUnpackedSize(int64_t size, std::string_view head, std::string_view tail);

// Returns the decompressed bytes of all the file's streams. Reading fails at a truncated stream, a
// wrong checksum or trailing bytes, except for zeros after gzip.
Result<std::unique_ptr<ByteStream>> OpenCompressed(const File& file, Codec codec);

}  // namespace rowtree
