// Which set each MindRecord file of a folder belongs to. Names alone cannot tell: "x10" may be a
// shard of "x", a shard of "x1" or a set of its own.
#pragma once

#include <filesystem>
#include <map>

#include "rowtree/core/names.h"

namespace rowtree::mindrecord {

// Whether it is the .db of some MindRecord file.
bool IsIndex(const std::string& path);

// From the name of a data file or an index, which need not exist, to the name of its set.
using Owners = std::map<std::string, std::string>;

// Covers `target`, `target` with digits added, and their indexes. `entries` lists its folder.
// A file that no header or index vouches for has no owner.
Owners FindOwners(const std::filesystem::path& target, const NameList& entries);

// The paths that open the set of several files that was saved to `target`, or none.
// Fails if there is such a set, and a file or a folder at `target` too.
Result<NameList> FindNumberedSet(const std::filesystem::path& target);

}  // namespace rowtree::mindrecord
