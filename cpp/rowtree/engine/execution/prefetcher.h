// A Prefetcher reads several streams of pieces at once, ahead of the one thread that takes them.
#pragma once

#include "rowtree/engine/plan/blocks.h"
#include "rowtree/engine/plan/reader_operation.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree {

// It has a pool of its own, since reading may wait for a store or for the GIL. For a probe it reads
// nothing ahead, and starts no thread.
class Prefetcher {
 public:
  // Makes the next piece. It is not called again after the last piece or a failure.
  using Producer = std::function<Status(Piece*)>;

  class Stream;
  using StreamPtr = std::shared_ptr<Stream>;

  Prefetcher(int threads, const Context& context);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher();

  // Streams are read ahead while all of them together hold less than this. It starts at 0.
  void SetBudget(int64_t bytes);
  // Returns whether a new stream would be read at once.
  bool HasRoom() const;

  StreamPtr Add(Producer producer);

  // Waits for the stream's next piece, whatever the budget. On failure, `out` has the rows before
  // it. The stream must not be used after its last piece or a failure.
  Status Take(const StreamPtr& stream, Piece* out);
  // Waits until `Take` would not, or until `HasRoom`, and returns whether it was the first.
  Result<bool> WaitForPieceOrRoom(const StreamPtr& stream);

 private:
  class State;

  std::shared_ptr<State> state_;
  std::optional<ThreadPool> pool_;
};

}  // namespace rowtree
