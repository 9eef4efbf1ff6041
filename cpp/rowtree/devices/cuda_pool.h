// Using a GPU's memory again, but never under a kernel that still reads it.
#pragma once

#include <deque>
#include <vector>

#include "rowtree/devices/cuda_gpu.h"

namespace rowtree::cuda {

struct Block {
  std::shared_ptr<void> memory;
  int64_t capacity = 0;
  EventPtr filled;
  EventPtr idle;  // Follows every kernel that was given the old contents. Null in a new block.
};

// A framework drops an array once it has launched its kernels, not once they have run, and they
// need not be on the stream that it named. So a block that is given back waits for a fence over the
// whole context. For any thread.
class BlockPool {
 public:
  explicit BlockPool(std::shared_ptr<const Gpu> gpu) : gpu_(std::move(gpu)) {}

  const Gpu& gpu() const { return *gpu_; }

  // Do not write to it before `idle`.
  Result<Block> Take(int64_t bytes);
  // Calls no CUDA function, until the pool is closed: then it waits for the GPU and frees the
  // block.
  void Give(Block block);
  // Fences the blocks given so far, so that they can be taken. A fence would break the capture of a
  // CUDA graph, so it is for the thread that launches kernels, and not for one in the background.
  Status Recycle();
  // Waits for the GPU, and frees the blocks that are here.
  void Close();

 private:
  struct Spare {
    Block block;
    int64_t fence;  // How many came before its own.
  };

  // Frees the spare blocks whose fence came before this one.
  Status FreeSpares(int64_t fence);

  std::shared_ptr<const Gpu> gpu_;
  std::mutex mutex_;  // Guards what follows, and is never held in a call to the driver.
  std::vector<Block> given_;
  std::deque<Spare> spares_;  // Oldest first.
  int64_t fences_ = 0;
  bool closed_ = false;
};

}  // namespace rowtree::cuda
