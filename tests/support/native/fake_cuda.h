// What tests can ask of the fake driver, besides CUDA's own calls.
#pragma once

#include <cstddef>
#include <cstdint>

struct CUctx_st;
struct CUstream_st;

inline constexpr char kFakeCudaJunk = 0x5A;  // Fills new memory.

enum FakeCudaWork : uint8_t { kFakeCudaCopies, kFakeCudaKernels };

struct FakeCudaCounts {
  int64_t faults;
  int64_t allocations;
  int64_t uploads;
  int64_t synchronizations;  // Of a whole context.
  // What is held now.
  int64_t device_bytes;
  int64_t pinned_bytes;
  int64_t handles;
};

#pragma GCC visibility push(default)
extern "C" {

CUstream_st* FakeCudaNewStream(int gpu);
// A kernel that copies a device's memory to the host. The stream 1 is GPU 0's default.
void FakeCudaLaunchRead(CUstream_st* stream, const void* from, char* to, size_t size);
void FakeCudaFinish(CUstream_st* stream);
// While work of a kind is held, it does not run, and blocks its stream.
void FakeCudaHold(FakeCudaWork kind, bool held);
// A broken GPU refuses uploads.
void FakeCudaLimit(int64_t device_bytes, bool broken);
FakeCudaCounts FakeCudaCount();
}
#pragma GCC visibility pop
