// Reading remote files ahead of need, on threads that do nothing but wait for stores.
#pragma once

#include <deque>
#include <functional>
#include <stop_token>

#include "rowtree/io/file.h"

namespace rowtree {

inline constexpr int64_t kRequestBytes = 8 << 20;
inline constexpr size_t kMostRequests = 64;  // At once, in the process.

// Returns how many bytes a reader may download ahead. That grows with the bytes it has `taken`, so
// a reader that stops early wastes little.
int64_t EarnedReadAhead(int64_t taken);
// Sets the most that `EarnedReadAhead` returns, which is 64 MiB by default.
void LimitDownloadsAhead(int64_t bytes);
inline constexpr int64_t kDefaultDownloadsAhead = int64_t{64} << 20;

// The download of one range of a file. Destroying it cancels the download.
class Download {
 public:
  Download();
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;
  ~Download() { stop_.request_stop(); }

  // Call one of these, once.
  void Start(FilePtr file, int64_t offset, int64_t size);
  void StartInto(FilePtr file, int64_t offset, Array<char> room);

  // Any thread may call it, any number of times, even before the start.
  Result<Array<char>> Wait() const;

 private:
  struct Outcome;

  void Submit(FilePtr file, int64_t offset, std::function<Array<char>()> make_room);

  std::shared_ptr<Outcome> outcome_;
  std::stop_source stop_;
};

// A queue of partial copies of files, for formats that say where their parts are. A copy has each
// byte at its offset in the file. Bytes outside the ranges may read as zeros.
class Excerpts {
 public:
  struct Range {
    int64_t offset;
    int64_t size;
  };

  // Returns true while the read-ahead allows another `Add`.
  bool HasRoom() const;
  // Starts to download. What lies outside the file is left out, and a local file is just mapped.
  void Add(const FilePtr& file, std::vector<Range> ranges);
  // Waits for the oldest copy, and removes it from the queue.
  Result<std::shared_ptr<const Mapping>> Take();

 private:
  struct Excerpt {
    Result<std::shared_ptr<const Mapping>> copy;
    std::vector<DownloadPtr> downloads = {};
    int64_t bytes = 0;
  };

  std::deque<Excerpt> pending_;
  int64_t pending_bytes_ = 0;
  int64_t taken_bytes_ = 0;
};

}  // namespace rowtree
