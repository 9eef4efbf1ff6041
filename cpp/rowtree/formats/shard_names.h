// What the files of a saved set are called.
#pragma once

#include <filesystem>

#include "rowtree/core/names.h"

namespace rowtree {

// One file is always NAME.
enum class Naming : uint8_t {
  kMindRecord,  // NAME0, NAME1 ..., each with a side file that adds ".db".
  kOfCount,     // stem-00000-of-00004.suffix
};

// Without side files.
NameList ShardNames(Naming naming, const std::string& name, int64_t count);
NameList WithSideFiles(Naming naming, NameList names);

// The names of the files that earlier saves to `target` made, in any format and number.
Result<NameList> FindEarlierSet(const std::filesystem::path& target);

}  // namespace rowtree
