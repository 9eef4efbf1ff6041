#include "rowtree/core/buffer.h"

#include <bit>
#include <new>
#include <vector>

#include "rowtree/core/fork.h"

namespace rowtree {
namespace {

constexpr std::align_val_t kAlignment{64};
constexpr size_t kSmallestKept = size_t{16} << 10;  // malloc does well below this.
constexpr size_t kMostBytesKept = size_t{64} << 20;
constexpr size_t kMostBlocksKept = 256;

class SpareBlocks {
 public:
  SpareBlocks() { blocks_.reserve(kMostBlocksKept + 1); }

  char* Take(size_t size) {
    const std::scoped_lock lock(BufferMutex());
    const auto found = std::ranges::find(blocks_.rbegin(), blocks_.rend(), size, &Block::size);
    return found == blocks_.rend() ? nullptr : Remove(found.base() - 1);
  }

  void Give(char* data, size_t size) {
    if (size > kMostBytesKept) return operator delete(data, kAlignment);
    const std::scoped_lock lock(BufferMutex());
    blocks_.push_back({data, size});
    bytes_ += size;
    while (bytes_ > kMostBytesKept || blocks_.size() > kMostBlocksKept) {
      operator delete(Remove(blocks_.begin()), kAlignment);
    }
  }

 private:
  struct Block {
    char* data;
    size_t size;
  };

  char* Remove(std::vector<Block>::iterator block) {
    char* data = block->data;
    bytes_ -= block->size;
    blocks_.erase(block);
    return data;
  }

  std::vector<Block> blocks_;  // Oldest first.
  size_t bytes_ = 0;
};

SpareBlocks& spare_blocks = *new SpareBlocks;  // Never destroyed: arrays may outlive main.

char* NewBlock(size_t size) { return static_cast<char*>(operator new(size, kAlignment)); }

}  // namespace

std::shared_ptr<char> Allocate(int64_t bytes) {
  auto size = static_cast<size_t>(bytes);
  if (size < kSmallestKept) {
    return {NewBlock(size), [](char* data) { operator delete(data, kAlignment); }};
  }
  const size_t step = std::bit_floor(size) / 4;  // Four sizes to each doubling.
  size = (size + step - 1) / step * step;
  char* spare = spare_blocks.Take(size);
  return {spare != nullptr ? spare : NewBlock(size),
          [size](char* data) { spare_blocks.Give(data, size); }};
}

}  // namespace rowtree
