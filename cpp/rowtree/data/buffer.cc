#include "rowtree/data/buffer.h"

#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <new>

#include "rowtree/platform/platform.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree {
namespace {

constexpr std::align_val_t kAlignment{64};
constexpr size_t kSmallestKept = size_t{16} << 10;  // malloc does well below this.
constexpr size_t kLargestKept = size_t{160} << 20;  // A batch of 256 images.
// Blocks this large are seldom recycled, so huge pages are used to cut their page faults.
constexpr size_t kSmallestOnHugePages = size_t{16} << 20;
constexpr size_t kHugePage = size_t{2} << 20;

// There are four sizes of block for each power of two.
constexpr size_t SizeOfClass(size_t index) {
  return (kSmallestKept / 4 * (4 + (index % 4))) << (index / 4);
}

// Returns the class of the smallest blocks that hold `size`, which is at least `kSmallestKept`.
constexpr size_t ClassOf(size_t size) {
  const size_t step = std::bit_floor(size) / 4;
  return (4 * (std::bit_width(size) - std::bit_width(kSmallestKept))) + ((size + step - 1) / step) -
         4;
}

// Keeps freed blocks for their next users. It has no lock, so no thread waits for another, and a
// fork can happen at any time.
class SpareBlocks {
 public:
  char* Take(size_t size_class) {
    Shelf& shelf = shelves_[size_class];
    for (std::atomic<char*>& slot : shelf.slots) {
      if (shelf.count <= 0) break;
      char* const block = slot == nullptr ? nullptr : slot.exchange(nullptr);
      if (block == nullptr) continue;
      --shelf.count;
      bytes_ -= static_cast<int64_t>(SizeOfClass(size_class));
      return block;
    }
    return nullptr;
  }

  void Give(char* block, size_t size_class) {
    Shelf& shelf = shelves_[size_class];
    const auto holds_it = [&](std::atomic<char*>& slot) {
      char* none = nullptr;
      return slot == nullptr && slot.compare_exchange_strong(none, block);
    };
    if (std::ranges::none_of(shelf.slots, holds_it)) return operator delete(block, kAlignment);
    ++shelf.count;
    shelf.used_at = ++clock_;
    bytes_ += static_cast<int64_t>(SizeOfClass(size_class));
    Trim(2 * kRoomOfThread);
  }

  // Freeing is slow, and blocks are mostly given by the one thread that takes the rows. So those
  // that need new blocks make room first.
  void MakeRoom() { Trim(kRoomOfThread); }

 private:
  static constexpr int64_t kRoomOfThread = 16 << 20;  // For two large jobs.

  void Trim(int64_t room_of_thread) {
    while (char* const excess = TakeExcess(room_of_thread)) operator delete(excess, kAlignment);
  }

  // The first slots are filled and emptied first, so the blocks in use stay in the cache.
  struct alignas(64) Shelf {
    std::atomic<int> count = 0;
    std::atomic<uint64_t> used_at = 0;
    std::array<std::atomic<char*>, 256> slots{};
  };

  // Returns a block of the class that has been idle for longest, if too much is kept.
  char* TakeExcess(int64_t room_of_thread) {
    constexpr int64_t kLeastRoom = 128 << 20;
    if (bytes_ <= kLeastRoom || bytes_ <= room_of_thread * NumThreads()) return nullptr;
    std::optional<size_t> idlest;
    size_t largest = 0;
    for (size_t i = 0; i < shelves_.size(); ++i) {
      if (shelves_[i].count <= 0) continue;
      if (!idlest || shelves_[i].used_at < shelves_[*idlest].used_at) idlest = i;
      largest = SizeOfClass(i);
    }
    // Threads finish their batches together, so there must be room for a few, however large.
    return idlest && std::cmp_greater(bytes_.load(), 3 * largest) ? Take(*idlest) : nullptr;
  }

  std::array<Shelf, ClassOf(kLargestKept) + 1> shelves_;
  std::atomic<int64_t> bytes_ = 0;
  std::atomic<uint64_t> clock_ = 0;
};

constinit SpareBlocks spare_blocks;

char* NewBlock(size_t size) {
  auto* block = static_cast<char*>(operator new(size, kAlignment));
  if (size >= kSmallestOnHugePages) {
    const size_t skipped = -reinterpret_cast<uintptr_t>(block) % kHugePage;
    platform::PreferHugePages(block + skipped, (size - skipped) / kHugePage * kHugePage);
  }
  return block;
}

}  // namespace

std::shared_ptr<char> Allocate(int64_t bytes) {
  const auto size = static_cast<size_t>(bytes);
  if (size < kSmallestKept || size > kLargestKept) {
    return {NewBlock(size), [](char* block) { operator delete(block, kAlignment); }};
  }
  const auto owner = [](char* block, size_t size_class) -> std::shared_ptr<char> {
    return {block, [size_class](char* freed) { spare_blocks.Give(freed, size_class); }};
  };
  // Jobs vary in size, so a block that is a little too large will do.
  const size_t least = ClassOf(size);
  for (size_t i = least; i <= std::min(least + 2, ClassOf(kLargestKept)); ++i) {
    if (char* const spare = spare_blocks.Take(i)) return owner(spare, i);
  }
  spare_blocks.MakeRoom();
  return owner(NewBlock(SizeOfClass(least)), least);
}

void TrimHeap() {
  constexpr std::chrono::seconds kPause{5};
  constinit static std::atomic<std::chrono::steady_clock::time_point> due;
  const auto now = std::chrono::steady_clock::now();
  auto then = due.load();
  if (now < then || !due.compare_exchange_strong(then, now + kPause)) return;
  // The first call only starts the clock, so that a short program never pays.
  if (then.time_since_epoch().count() != 0) platform::ReleaseFreeMemory();
}

}  // namespace rowtree
