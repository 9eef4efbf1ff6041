// Megatron's index, the NAME.idx that says where the sequences of NAME.bin are. All its numbers are
// little-endian, and none is aligned:
//
//   "MMIDIDX\0\0", u64 version (1), u8 code of the dtype, u64 sequences, u64 document marks
//   i32 for each sequence   its length in tokens
//   i64 for each sequence   its offset in the .bin, in bytes. Sequences lie end to end.
//   i64 for each mark       the first sequence of each document, and then the number of sequences
//   i8 for each sequence    its modality. Only a multimodal index has these.
#pragma once

#include <optional>

#include "rowtree/data/dtype.h"

namespace rowtree::tokens {

inline constexpr std::string_view kIndexMagic{"MMIDIDX\0\0", 9};
inline constexpr int64_t kMostTokensInRow = INT32_MAX;

struct IndexHeader {
  static constexpr int64_t kBytes = 34;

  // `head` is the start of a file of `file_size` bytes. It fails unless the counts give that size.
  static Result<IndexHeader> Parse(std::string_view head, int64_t file_size);
  // The dtype must be one that `HasCode` accepts.
  std::string Serialize() const;

  // These return where the index holds a sequence's length and its offset.
  static int64_t LengthAt(int64_t sequence) { return kBytes + (4 * sequence); }
  int64_t OffsetAt(int64_t sequence) const { return LengthAt(sequences) + (8 * sequence); }

  DType dtype = DType::kInt32;
  int64_t sequences = 0;
  int64_t marks = 0;
};

// Returns whether an index can name this integer dtype.
bool HasCode(DType dtype);

}  // namespace rowtree::tokens
