// Keeping downloads on a disk that the processes of a host share.
//
// An entry is one aligned block of one version of a file, so it serves any range of those bytes. It
// is made at its full size, which reserves its room, and it counts only once its checksum matches.
// So a write that was cut short looks like any other damage, and the block is downloaded again.
//
// The file "ledger" holds the size of all entries. A lock on its first byte guards that, and a lock
// on a later byte says that someone is downloading a block. Locks end with their process.
#pragma once

#include <functional>

#include "rowtree/base/status.h"
#include "rowtree/data/buffer.h"

namespace rowtree {

struct DownloadCache {
  std::string folder;  // Only this user may write to it.
  int64_t max_bytes;
  // When the dataset was built, in nanoseconds of Unix time. It evicts only the entries that nobody
  // has used since. So a dataset that does not fit keeps a part of itself, where evicting the least
  // recently used entry would lose every block just before the next epoch needs it.
  int64_t since;
};

// Evicts entries, used or not, until the cache is within its limit.
Status TrimCache(const DownloadCache& cache);

struct CachedFile {
  DownloadCache cache;
  std::string key;  // 32 hex digits, which stand for one version of one file.
  int64_t size;
};

using RangeReader = std::function<Status(int64_t offset, const Array<char>& room)>;

// Fills `room` from the cache, and calls `download` for what it lacks. A cache that cannot be read
// or written costs downloads, and is never an error.
Status ReadCached(const CachedFile& file, int64_t offset, const Array<char>& room,
                  const RangeReader& download);

}  // namespace rowtree
