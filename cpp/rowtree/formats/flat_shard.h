// The writer for formats whose files hold their records end to end, with no header or index.
#pragma once

#include "rowtree/formats/shard_format.h"

namespace rowtree {

// A file is compressed if its name ends in ".gz", ".bz2", ".xz", ".zst" or ".lz4".
class FlatFormat : public ShardFormat {
 public:
  Result<std::unique_ptr<ShardWriter>> OpenShard(const std::string& folder, const NameList& names,
                                                 size_t shard) const override;
};

}  // namespace rowtree
