#include "rowtree/engine/execution/prefetcher.h"

#include <deque>

#include "rowtree/threads/interrupt.h"

namespace rowtree {

class Prefetcher::Stream {
 public:
  explicit Stream(Producer producer) : producer_(std::move(producer)) {}

 private:
  friend class Prefetcher;
  friend class Prefetcher::State;

  struct Made {
    Piece piece;
    Status status;
    int64_t held = 0;
  };

  Made Produce() {
    constexpr int64_t kBytesOfEmptyPiece = 4096;
    Made made;
    made.status = Guarded([&] { return producer_(&made.piece); });
    made.piece.last |= !made.status.ok();
    made.held = made.piece.rows.ByteSize() + kBytesOfEmptyPiece;
    if (made.piece.last) producer_ = nullptr;  // This closes its file.
    return made;
  }

  Producer producer_;
  // State's mutex guards these.
  std::deque<Made> ready_;
  bool running_ = false;
};

// The threads share it, and may outlive the Prefetcher.
class Prefetcher::State {
 public:
  State(int threads, std::shared_ptr<Profile> profile)
      : threads_(threads), profile_(std::move(profile)) {}

  // Each thread runs this until it is stopped.
  void Serve() {
    std::unique_lock lock(mutex_);
    StreamPtr stream;
    const auto has_work = [&] { return closed_ || (stream = Neediest()) != nullptr; };
    while (Wait(work_, lock, has_work).ok() && !closed_) {
      stream->running_ = true;
      WakeIfNeeded();
      lock.unlock();
      Stream::Made made = Run(stream.get());
      lock.lock();
      stream->running_ = false;
      held_ += made.held;
      const bool last = made.piece.last;
      stream->ready_.push_back(std::move(made));
      if (last) std::erase(unfinished_, stream);
      if (last || stream == awaited_) made_.notify_one();
    }
  }

 private:
  friend class Prefetcher;

  Stream::Made Run(Stream* stream) const {
    const Timer running(profile_.get());
    return stream->Produce();
  }

  // Returns the idle stream with the fewest pieces, if it may be read on.
  StreamPtr Neediest() const {
    constexpr size_t kPiecesOfAwaited = 2;
    const StreamPtr* best = nullptr;
    for (const StreamPtr& stream : unfinished_) {
      if (stream->running_) continue;
      if (stream == awaited_ && stream->ready_.size() < kPiecesOfAwaited) return stream;
      if (best == nullptr || stream->ready_.size() < (*best)->ready_.size()) best = &stream;
    }
    return best != nullptr && held_ < budget_ ? *best : nullptr;
  }

  // The thread that wakes calls this too, so only as many wake as have work.
  void WakeIfNeeded() {
    if (Neediest() != nullptr) work_.notify_one();
  }

  bool HasRoom() const { return held_ < budget_ && std::cmp_less(unfinished_.size(), threads_); }

  Status Await(const StreamPtr& stream, std::unique_lock<std::mutex>& lock, const ThreadPool& pool,
               bool or_room) {
    awaited_ = stream;
    if (!stream->ready_.empty()) return {};
    WakeIfNeeded();
    // A profile charges this wait to the step that reads, in place of the threads' own time.
    RT_TRY(Wait(made_, lock, [&] {
      return !stream->ready_.empty() || (or_room && HasRoom()) || pool.stopped();
    }));
    return pool.stopped() ? Status::Cancelled() : Status();
  }

  const int threads_;
  const std::shared_ptr<Profile> profile_;

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable_any work_;
  std::condition_variable_any made_;
  std::vector<StreamPtr> unfinished_;
  StreamPtr awaited_;
  int serving_ = 0;
  int64_t held_ = 0;
  int64_t budget_ = 0;
  bool closed_ = false;
};

Prefetcher::Prefetcher(int threads, const Context& context)
    : state_(std::make_shared<State>(threads, context.profile)) {
  if (!context.serial && context.purpose != Purpose::kProbe) pool_.emplace(threads);
}

Prefetcher::~Prefetcher() {
  const std::scoped_lock lock(state_->mutex_);
  state_->closed_ = true;
}

void Prefetcher::SetBudget(int64_t bytes) {
  const std::scoped_lock lock(state_->mutex_);
  if (pool_ && std::exchange(state_->budget_, bytes) < bytes) state_->WakeIfNeeded();
}

bool Prefetcher::HasRoom() const {
  const std::scoped_lock lock(state_->mutex_);
  return state_->HasRoom();
}

Prefetcher::StreamPtr Prefetcher::Add(Producer producer) {
  auto stream = std::make_shared<Stream>(std::move(producer));
  if (!pool_) return stream;
  const std::scoped_lock lock(state_->mutex_);
  state_->unfinished_.push_back(stream);
  if (state_->serving_ < std::min<int64_t>(pool_->size(), std::ssize(state_->unfinished_))) {
    ++state_->serving_;
    pool_->Submit([state = state_] { state->Serve(); });
  }
  state_->WakeIfNeeded();
  return stream;
}

Status Prefetcher::Take(const StreamPtr& stream, Piece* out) {
  Stream::Made made;
  if (pool_) {
    std::unique_lock lock(state_->mutex_);
    RT_TRY(state_->Await(stream, lock, *pool_, /*or_room=*/false));
    made = std::move(stream->ready_.front());
    stream->ready_.pop_front();
    state_->held_ -= made.held;
    state_->WakeIfNeeded();
  } else {
    made = stream->Produce();
  }
  *out = std::move(made.piece);
  return made.status;
}

Result<bool> Prefetcher::WaitForPieceOrRoom(const StreamPtr& stream) {
  if (!pool_) return true;
  std::unique_lock lock(state_->mutex_);
  RT_TRY(state_->Await(stream, lock, *pool_, /*or_room=*/true));
  return !stream->ready_.empty();
}

}  // namespace rowtree
