#include "rowtree/formats/tokens/index.h"

#include "rowtree/base/bytes.h"
#include "rowtree/formats/corruption.h"

namespace rowtree::tokens {
namespace {

constexpr uint64_t kVersion = 1;
constexpr int64_t kVersionAt = 9;
constexpr int64_t kCodeAt = 17;
constexpr int64_t kSequencesAt = 18;
constexpr int64_t kMarksAt = 26;

// The codes count from 1.
constexpr std::array kCodedTypes = {DType::kUInt8,   DType::kInt8,  DType::kInt16,
                                    DType::kInt32,   DType::kInt64, DType::kFloat64,
                                    DType::kFloat32, DType::kUInt16};

}  // namespace

Result<IndexHeader> IndexHeader::Parse(std::string_view head, int64_t file_size) {
  if (head.starts_with("TNTIDX")) {
    return Status::DataError("it is the index of Megatron's former 'lazy' or 'cached' layout: ",
                             "write the tokens again with --dataset-impl mmap");
  }
  if (!head.starts_with(kIndexMagic)) return Damaged("it does not start as Megatron's index does");
  if (std::ssize(head) < kBytes) return Damaged("it ends within its header");
  if (const auto version = Load<uint64_t>(&head[kVersionAt]); version != kVersion) {
    return Damaged("its version is ", version, ", and only ", kVersion, " is known");
  }
  const size_t code = Load<uint8_t>(&head[kCodeAt]);
  if (code < 1 || code > kCodedTypes.size()) return Damaged("no dtype has its code, ", code);
  if (IsFloat(kCodedTypes[code - 1])) {
    return Status::DataError("its values are floats, and so no tokens: read them with NumPy");
  }

  const auto sequences = Load<uint64_t>(&head[kSequencesAt]);
  const auto marks = Load<uint64_t>(&head[kMarksAt]);
  const auto size = static_cast<uint64_t>(file_size);
  const uint64_t needed = kBytes + (12 * sequences) + (8 * marks);
  if (sequences > size || marks > size || (size != needed && size != needed + sequences)) {
    return Damaged("its size, ", file_size, " bytes, does not fit its counts of ", sequences,
                   " sequences and ", marks, " document marks");
  }
  return IndexHeader{kCodedTypes[code - 1], static_cast<int64_t>(sequences),
                     static_cast<int64_t>(marks)};
}

std::string IndexHeader::Serialize() const {
  std::string bytes(kIndexMagic);
  bytes.resize(kBytes);
  Store(&bytes[kVersionAt], kVersion);
  bytes[kCodeAt] =
      static_cast<char>(std::ranges::find(kCodedTypes, dtype) - kCodedTypes.begin() + 1);
  Store(&bytes[kSequencesAt], sequences);
  Store(&bytes[kMarksAt], marks);
  return bytes;
}

bool HasCode(DType dtype) { return IsInteger(dtype) && std::ranges::count(kCodedTypes, dtype) > 0; }

}  // namespace rowtree::tokens
