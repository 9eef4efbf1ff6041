#include "rowtree/data/dtype.h"

#include <algorithm>

namespace rowtree {
namespace {

// clang-format off
constexpr std::array<std::string_view, kNumDTypes> kNames = {
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "float32", "float64",
    "datetime64[D]", "datetime64[s]", "datetime64[ms]", "datetime64[us]", "datetime64[ns]",
    "timedelta64[s]", "timedelta64[ms]", "timedelta64[us]", "timedelta64[ns]",
    "str", "bytes", "object"};
// clang-format on

}  // namespace

std::string ToText(DType dtype) { return std::string(kNames[static_cast<size_t>(dtype)]); }

Result<DType> ParseDType(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    return Status::Invalid("unknown dtype ", Quote(name), ": use one of ", Join(kNames, Quote));
  }
  return static_cast<DType>(found - kNames.begin());
}

}  // namespace rowtree
