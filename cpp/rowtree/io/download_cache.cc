#include "rowtree/io/download_cache.h"

#include <sys/stat.h>
#include <sys/uio.h>

#include <array>
#include <filesystem>
#include <thread>

#include "rowtree/base/crc32c.h"
#include "rowtree/io/descriptor.h"
#include "rowtree/platform/platform.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace download_cache {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kBlockBytes = 256 << 10;
constexpr int64_t kPageBytes = 4096;
constexpr int64_t kSubfolders = 256;
constexpr int64_t kNanoseconds = 1'000'000'000;
constexpr size_t kKeyDigits = 32;
// A lock may belong to a process that is stopped, so no wait is endless.
constexpr std::chrono::seconds kLongestWaitForLedger{5};
constexpr std::chrono::seconds kLongestWaitForBlock{60};

int64_t RoomOnDisk(int64_t bytes) { return (bytes + kPageBytes - 1) / kPageBytes * kPageBytes; }

bool IsEntryName(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kKeyDigits && name[kKeyDigits] == '-' &&
         name.size() > kKeyDigits + 1 &&
         name.find_first_not_of("0123456789", kKeyDigits + 1) == std::string_view::npos;
}

// The kernel's own time for a write may lag behind `DownloadCache::since`.
void MarkUsed(const Descriptor& entry) {
  std::array<timespec, 2> times{};
  clock_gettime(CLOCK_REALTIME, times.data());
  times[1] = times[0];
  futimens(entry.get(), times.data());
}

Result<Descriptor> OpenPrivate(const std::string& path, int flags) {
  return Descriptor::Open(path, flags | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR);
}

// One thread's handle on the ledger. Its locks exclude all other handles, in any process.
class Ledger {
 public:
  explicit Ledger(const DownloadCache& cache)
      : cache_(cache), file_(OpenPrivate(cache.folder + "/ledger", O_RDWR | O_CREAT)) {}
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger() { UnlockAll(); }  // Closing is not enough, since a fork may have copied the handle.

  // Returns false only if another holds the lock.
  bool TryLock(int64_t byte) { return SetLock(F_WRLCK, byte, 1) || !usable_; }
  void Unlock(int64_t byte) { SetLock(F_UNLCK, byte, 1); }
  void UnlockAll() { SetLock(F_UNLCK, 0, 0); }

  // Makes sure that an entry exists, and returns false if there is no room for it.
  Result<bool> Admit(const std::filesystem::path& entry, int64_t bytes) {
    RT_ASSIGN(const bool locked, LockTotals());
    if (!locked) return false;
    const bool admitted = access(entry.c_str(), F_OK) == 0 || Create(entry, bytes);
    Unlock(0);
    return admitted;
  }

  Status Trim() {
    RT_ASSIGN(const bool locked, LockTotals());
    if (locked) MakeRoom(0);
    return {};
  }

 private:
  struct Totals {
    int64_t used = 0;   // At least the room that the entries take.
    int64_t swept = 0;  // No entry was last used before this time.
    int64_t next = 0;   // The subfolder at which the next eviction starts.
    int64_t checksum = 0;

    int64_t Checksum() const {
      return Crc32c({reinterpret_cast<const char*>(this), offsetof(Totals, checksum)});
    }
  };

  bool SetLock(int16_t type, int64_t start, int64_t length) {
    struct flock range{};  // The order of its fields differs between systems.
    range.l_type = type;
    range.l_whence = SEEK_SET;
    range.l_start = start;
    range.l_len = length;
    if (file_.ok() && fcntl(file_->get(), F_OFD_SETLK, &range) == 0) return true;
    usable_ = usable_ && file_.ok() && (errno == EAGAIN || errno == EACCES);
    return false;
  }

  Result<bool> LockTotals() {
    const Clock::time_point deadline = Clock::now() + kLongestWaitForLedger;
    while (usable_ && !SetLock(F_WRLCK, 0, 1)) {
      RT_TRY(CheckInterrupt());
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      usable_ = usable_ && Clock::now() < deadline;
    }
    if (!usable_) return false;
    if (pread(file_->get(), &totals_, sizeof totals_, 0) != sizeof totals_ ||
        totals_.checksum != totals_.Checksum()) {
      totals_ = {};
      for (int64_t i = 0; i < kSubfolders; ++i) totals_.used += Evict(i, 0);
    }
    return true;
  }

  bool Save() {
    totals_.checksum = totals_.Checksum();
    return pwrite(file_->get(), &totals_, sizeof totals_, 0) == sizeof totals_;
  }

  bool Create(const std::filesystem::path& entry, int64_t bytes) {
    const int64_t room = RoomOnDisk(bytes);
    if (room > cache_.max_bytes || !MakeRoom(room)) return false;
    totals_.used += room;  // First, so that a kill can only make the total too large.
    if (!Save()) return false;
    mkdir(entry.parent_path().c_str(), S_IRWXU);
    if (const Result<Descriptor> made = OpenPrivate(entry, O_WRONLY | O_CREAT | O_EXCL);
        made.ok()) {
      if (platform::Reserve(made->get(), bytes)) {
        MarkUsed(*made);
        return true;
      }
      unlink(entry.c_str());
    }
    totals_.used -= room;
    Save();
    return false;
  }

  bool MakeRoom(int64_t room) {
    if (totals_.swept < cache_.since) Sweep(room, cache_.since);
    Sweep(0, INT64_MAX);  // The limit may have been lowered.
    return Fits(room);
  }

  bool Fits(int64_t room) const { return totals_.used <= cache_.max_bytes - room; }

  // Evicts what was last used before a time, a subfolder at a time, until there is room. A full
  // round sees every entry, and so corrects the total.
  void Sweep(int64_t room, int64_t used_before) {
    int64_t left = 0;
    for (int64_t i = 1; i <= kSubfolders && !Fits(room); ++i) {
      left += Evict(totals_.next, used_before);
      totals_.next = (totals_.next + 1) % kSubfolders;
      if (i == kSubfolders) totals_ = {left, cache_.since, totals_.next};
      Save();
    }
  }

  // Returns the room that the subfolder's entries still take.
  int64_t Evict(int64_t subfolder, int64_t used_before) {
    int64_t left = 0;
    std::error_code error;
    for (std::filesystem::directory_iterator at(Cat(cache_.folder, "/", subfolder), error), end;
         !error && at != end; at.increment(error)) {
      const std::filesystem::path& path = at->path();
      struct stat found{};
      if (!IsEntryName(path.filename().native()) || lstat(path.c_str(), &found) != 0 ||
          !S_ISREG(found.st_mode)) {
        continue;
      }
      const timespec modified = platform::ModifiedAt(found);
      const int64_t used_at = (modified.tv_sec * kNanoseconds) + modified.tv_nsec;
      if (used_at < used_before && unlink(path.c_str()) == 0) {
        totals_.used -= RoomOnDisk(found.st_size);
      } else {
        left += RoomOnDisk(found.st_size);
      }
    }
    return left;
  }

  const DownloadCache& cache_;
  Result<Descriptor> file_;
  bool usable_ = true;
  Totals totals_;  // Valid while byte 0 is locked.
};

// One read of one range.
class Request {
 public:
  Request(const CachedFile& file, int64_t offset, Array<char> room, const RangeReader& download)
      : file_(file), offset_(offset), room_(std::move(room)), download_(download) {}

  Status Run() {
    std::vector<Block> missing;
    for (int64_t number = offset_ / kBlockBytes; number * kBlockBytes < end(); ++number) {
      if (const Block block = BlockAt(number); !Load(block)) missing.push_back(block);
    }
    if (missing.empty()) return {};

    Ledger ledger(file_.cache);
    const Clock::time_point deadline = Clock::now() + kLongestWaitForBlock;
    while (true) {
      RT_ASSIGN(missing, Fetch(missing, &ledger, Clock::now() > deadline));
      ledger.UnlockAll();
      if (missing.empty()) return {};
      RT_TRY(CheckInterrupt());
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }

 private:
  struct Block {
    int64_t start;
    int64_t end;
    std::string path;
    uint32_t seed;  // Of its checksum, so that an entry is valid only under its own name.
    int64_t lock;
    bool admitted = false;

    int64_t size() const { return end - start; }
    int64_t entry_size() const { return size() + int64_t{sizeof seed}; }
  };

  int64_t end() const { return offset_ + room_.size(); }

  Block BlockAt(int64_t number) const {
    const std::string name = Cat(file_.key, "-", number);
    const uint32_t seed = Crc32c(name);
    return {number * kBlockBytes, std::min((number + 1) * kBlockBytes, file_.size),
            Cat(file_.cache.folder, "/", seed % kSubfolders, "/", name), seed,
            1 + (int64_t{Crc32c(file_.key)} << 28) + number};
  }

  // Downloads the blocks that nobody else is downloading, and returns the others.
  Result<std::vector<Block>> Fetch(const std::vector<Block>& blocks, Ledger* ledger, bool late) {
    std::vector<Block> busy;
    std::vector<std::vector<Block>> runs;
    for (Block block : blocks) {
      if (!ledger->TryLock(block.lock) && !late) {
        busy.push_back(block);
        continue;
      }
      const bool loaded = Load(block);
      if (!loaded) {
        RT_ASSIGN(block.admitted, ledger->Admit(block.path, block.entry_size()));
        if (runs.empty() || runs.back().back().end != block.start) runs.emplace_back();
        runs.back().push_back(block);
      }
      if (!block.admitted) ledger->Unlock(block.lock);  // Others would gain nothing by waiting.
    }
    for (const std::vector<Block>& run : runs) RT_TRY(DownloadRun(run));
    return busy;
  }

  // It goes beyond the range only to complete a block that will be kept.
  Status DownloadRun(const std::vector<Block>& run) {
    const int64_t start = std::max(run.front().start, run.front().admitted ? 0 : offset_);
    const int64_t stop = std::min(run.back().end, run.back().admitted ? file_.size : end());
    const Array<char> bytes = RoomFor(start, stop);
    RT_TRY(download_(start, bytes));
    for (const Block& block : run) {
      if (block.admitted) Keep(block, bytes.Slice(block.start - start, block.size()));
    }
    Deliver(start, bytes);
    return {};
  }

  bool Load(const Block& block) {
    const Result<Descriptor> entry = OpenPrivate(block.path, O_RDONLY);
    if (!entry.ok()) return false;
    const Array<char> bytes = RoomFor(block.start, block.end);
    uint32_t checksum = 0;
    if (readv(entry->get(), Layout(bytes, &checksum).data(), 2) != block.entry_size() ||
        checksum != Crc32c({bytes.begin(), bytes.end()}, block.seed)) {
      return false;
    }
    MarkUsed(*entry);
    Deliver(block.start, bytes);
    return true;
  }

  static void Keep(const Block& block, const Array<char>& bytes) {
    const Result<Descriptor> entry = OpenPrivate(block.path, O_WRONLY);
    uint32_t checksum = Crc32c({bytes.begin(), bytes.end()}, block.seed);
    if (entry.ok() && writev(entry->get(), Layout(bytes, &checksum).data(), 2) > 0)
      MarkUsed(*entry);
  }

  static std::array<iovec, 2> Layout(const Array<char>& bytes, uint32_t* checksum) {
    return {{{bytes.data(), static_cast<size_t>(bytes.size())}, {checksum, sizeof *checksum}}};
  }

  bool Covers(int64_t start, int64_t stop) const { return start >= offset_ && stop <= end(); }

  // Returns the caller's own memory for these bytes of the file, if it wants them all.
  Array<char> RoomFor(int64_t start, int64_t stop) const {
    return Covers(start, stop) ? room_.Slice(start - offset_, stop - start)
                               : Array<char>(stop - start);
  }

  // Copies what the caller wants of a result of `RoomFor`.
  void Deliver(int64_t start, const Array<char>& bytes) {
    if (Covers(start, start + bytes.size())) return;
    const int64_t first = std::max(start, offset_);
    const int64_t count = std::min(start + bytes.size(), end()) - first;
    std::copy_n(bytes.data() + (first - start), count, room_.data() + (first - offset_));
  }

  const CachedFile& file_;
  int64_t offset_;
  Array<char> room_;
  const RangeReader& download_;
};

}  // namespace
}  // namespace download_cache

Status TrimCache(const DownloadCache& cache) { return download_cache::Ledger(cache).Trim(); }

Status ReadCached(const CachedFile& file, int64_t offset, const Array<char>& room,
                  const RangeReader& download) {
  if (room.size() == 0) return {};
  return download_cache::Request(file, offset, room, download).Run();
}

}  // namespace rowtree
