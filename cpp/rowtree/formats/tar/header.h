// The headers of a tar archive, as POSIX's ustar and pax and as GNU tar write them.
//
// An archive is a series of members and then blocks of zeros. A member is a header of one block and
// its data, padded to whole blocks. Extension members before it may give its long name or size.
#pragma once

#include <optional>

#include "rowtree/base/status.h"

namespace rowtree::tar {

inline constexpr size_t kBlock = 512;
inline constexpr size_t kMaxSampleBytes = size_t{1} << 32;

constexpr size_t PaddedSize(size_t size) { return (size + kBlock - 1) / kBlock * kBlock; }

// Returns whether `bytes` start with a block whose checksum is right. Old archives have no magic.
bool StartsWithHeader(std::string_view bytes);
bool StartsWithZeroBlock(std::string_view bytes);

struct Member {
  enum class Kind : uint8_t { kFile, kLink, kSparse, kOther };

  std::string name;
  Kind kind = Kind::kOther;
  size_t start = 0;  // Of its data, after all its headers.
  size_t size = 0;

  size_t end() const { return start + PaddedSize(size); }
};

// Reads the headers with which `bytes` start. If they run past its end, it returns nothing, and
// sets `*needed` to a greater length with which to try again.
Result<std::optional<Member>> ReadMember(std::string_view bytes, size_t* needed);

// Appends the headers of a plain file. They are the same whenever and wherever they are written.
void AppendHeaders(std::string_view name, size_t size, std::string* out);

}  // namespace rowtree::tar
