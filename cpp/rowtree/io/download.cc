#include "rowtree/io/download.h"

#include <atomic>

#include "rowtree/threads/fork.h"
#include "rowtree/threads/interrupt.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree {
namespace {

using Range = Excerpts::Range;

std::atomic<int64_t> most_ahead = kDefaultDownloadsAhead;

struct Downloaders : ThreadPool {
  Downloaders() : ThreadPool(kMostRequests) {}
};

// In order and within the file. A short gap takes less time to download than a request does.
std::vector<Range> Joined(std::vector<Range> ranges, int64_t file_size) {
  constexpr int64_t kLongestGap = 128 << 10;
  std::ranges::sort(ranges, {}, &Range::offset);
  std::vector<Range> joined;
  for (const Range& range : ranges) {
    const int64_t start = std::clamp<int64_t>(range.offset, 0, file_size);
    const int64_t end = start + std::clamp<int64_t>(range.size, 0, file_size - start);
    if (start == end) continue;
    if (joined.empty() || start - joined.back().offset - joined.back().size > kLongestGap) {
      joined.push_back({start, 0});
    }
    joined.back().size = std::max(joined.back().size, end - joined.back().offset);
  }
  return joined;
}

}  // namespace

int64_t EarnedReadAhead(int64_t taken) { return std::min(8 * taken, most_ahead.load()); }

void LimitDownloadsAhead(int64_t bytes) { most_ahead = bytes; }

struct Download::Outcome {
  std::mutex mutex;
  std::condition_variable_any settled;
  std::optional<Result<Array<char>>> bytes;
};

Download::Download() : outcome_(std::make_shared<Outcome>()) {}

void Download::Start(FilePtr file, int64_t offset, int64_t size) {
  Submit(std::move(file), offset, [size] { return Array<char>(size); });
}

void Download::StartInto(FilePtr file, int64_t offset, Array<char> room) {
  Submit(std::move(file), offset, [room = std::move(room)] { return room; });
}

void Download::Submit(FilePtr file, int64_t offset, std::function<Array<char>()> make_room) {
  ProcessLocal<Downloaders>().Submit([file = std::move(file), offset, make = std::move(make_room),
                                      outcome = outcome_, stop = stop_.get_token()] {
    const StopScope while_wanted(stop);
    Result<Array<char>> bytes = Guarded([&]() -> Result<Array<char>> {
      RT_TRY(CheckInterrupt());
      Array<char> room = make();
      RT_TRY(file->ReadAt(offset, room));
      return room;
    });
    const std::scoped_lock lock(outcome->mutex);
    outcome->bytes = std::move(bytes);
    outcome->settled.notify_all();
  });
}

Result<Array<char>> Download::Wait() const {
  const ThreadPool& pool = ProcessLocal<Downloaders>();
  std::unique_lock lock(outcome_->mutex);
  RT_TRY(rowtree::Wait(outcome_->settled, lock, [&] { return outcome_->bytes || pool.stopped(); }));
  return outcome_->bytes.value_or(Status::Cancelled());
}

bool Excerpts::HasRoom() const {
  return pending_.empty() ||
         (pending_.size() < kMostRequests && pending_bytes_ < EarnedReadAhead(taken_bytes_));
}

void Excerpts::Add(const FilePtr& file, std::vector<Range> ranges) {
  if (!file->remote()) return pending_.push_back({file->Map()});
  Excerpt& excerpt = pending_.emplace_back(Excerpt{Mapping::MakeBlank(file->size(), file->path())});
  if (!excerpt.copy.ok()) return;
  const Array<char> all = BytesOfMapping(*excerpt.copy);
  for (const Range& range : Joined(std::move(ranges), file->size())) {
    for (int64_t at = range.offset, end = at + range.size; at < end; at += kRequestBytes) {
      const auto download = std::make_shared<Download>();
      download->StartInto(file, at, all.Slice(at, std::min(kRequestBytes, end - at)));
      excerpt.downloads.push_back(download);
    }
    excerpt.bytes += range.size;
  }
  pending_bytes_ += excerpt.bytes;
}

Result<std::shared_ptr<const Mapping>> Excerpts::Take() {
  const Excerpt excerpt = std::move(pending_.front());
  pending_.pop_front();
  pending_bytes_ -= excerpt.bytes;
  taken_bytes_ += excerpt.bytes;
  for (const DownloadPtr& download : excerpt.downloads) RT_TRY(download->Wait().status());
  return excerpt.copy;
}

}  // namespace rowtree
