// The types of the elements of a column, named as in NumPy.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "rowtree/base/status.h"

namespace rowtree {

enum class DType : uint8_t {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kFloat32,
  kFloat64,
  // NumPy's datetime64 and timedelta64: an int64 that counts units, or kNotATime.
  kDatetimeD,
  kDatetimeS,
  kDatetimeMs,
  kDatetimeUs,
  kDatetimeNs,
  kTimedeltaS,
  kTimedeltaMs,
  kTimedeltaUs,
  kTimedeltaNs,
  kStr,  // Always valid UTF-8.
  kBytes,
  kObject,  // A value that may nest, such as a list of records, encoded as in data/object.h.
};
inline constexpr int kNumDTypes = static_cast<int>(DType::kObject) + 1;
inline constexpr int64_t kNotATime = INT64_MIN;

std::string ToText(DType dtype);
Result<DType> ParseDType(std::string_view name);

inline bool IsText(DType dtype) { return dtype == DType::kStr || dtype == DType::kBytes; }
// Returns whether the elements differ in size. Bools, numbers and times do not.
inline bool IsVariable(DType dtype) { return dtype >= DType::kStr; }
inline bool IsFloat(DType dtype) { return dtype >= DType::kFloat16 && dtype <= DType::kFloat64; }
inline bool IsTime(DType dtype) { return dtype >= DType::kDatetimeD && !IsVariable(dtype); }
inline bool IsInteger(DType dtype) { return dtype >= DType::kInt8 && dtype <= DType::kUInt64; }

// Returns the size of one number in bytes, or 0 for text and objects.
inline int64_t ItemSize(DType dtype) {
  static constexpr std::array<int8_t, kNumDTypes> kSizes = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4,
                                                            8, 8, 8, 8, 8, 8, 8, 8, 8, 8};
  return kSizes[static_cast<size_t>(dtype)];
}

}  // namespace rowtree
