// Stands in for libcuda.so.1, with two GPUs. Each stream is a thread, and each copy reads its
// source only after a delay, so whatever skips a wait sees wrong bytes. Misuse is counted as a
// fault.
#include "fake_cuda.h"

#include <bit>
#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

using Address = unsigned long long;

// What an event captures: streams, each with how many tasks it must have done.
using Work = std::vector<std::pair<CUstream_st*, int64_t>>;

struct CUstream_st {
  CUctx_st* context;
  std::deque<std::function<void()>> tasks;
  int64_t given = 0;
  int64_t done = 0;
  bool destroyed = false;
};

struct CUevent_st {
  CUctx_st* context;
  Work work;
};

struct CUctx_st {
  std::deque<CUstream_st> streams;
  CUstream_st* legacy = nullptr;
};

namespace {

enum Error : uint8_t { kInvalidValue = 1, kOutOfMemory = 2, kInvalidContext = 201 };
constexpr int kLaunchFailed = 719;
constexpr int kGpus = 2;
constexpr Address kDeviceBit = Address{1} << 62;  // So that the host cannot read a device's memory.

struct State {
  std::mutex mutex;  // Guards all this, and every stream and event.
  std::condition_variable changed;
  CUctx_st contexts[kGpus];
  std::map<Address, size_t> memory;  // Device and pinned.
  FakeCudaCounts counts{};
  bool held[2] = {};
  int64_t memory_limit = INT64_MAX;
  bool broken = false;
};
State& state = *new State;
thread_local std::vector<CUctx_st*> current;
thread_local unsigned capture_mode = 0;

using Lock = std::unique_lock<std::mutex>;

int Fault(const char* what, int error = kInvalidValue) {
  std::fprintf(stderr, "fake CUDA: %s\n", what);
  ++state.counts.faults;
  return error;
}

// Runs `call` under the lock, if this thread has a context.
template <typename Call>
int InContext(Call call) {
  Lock lock(state.mutex);
  if (current.empty()) return Fault("no context is current", kInvalidContext);
  if (capture_mode != 2) Fault("the call could break another thread's graph capture");
  return call(lock);
}

bool Allocated(Address address, size_t size) {
  auto after = state.memory.upper_bound(address);
  if (after == state.memory.begin()) return false;
  --after;
  return address + size <= after->first + after->second;
}

char* HostSide(Address address) { return std::bit_cast<char*>(address & ~kDeviceBit); }

void WaitFor(Lock& lock, const Work& work) {
  for (const auto& part : work) {
    state.changed.wait(lock, [&] { return part.first->done >= part.second; });
  }
}

Work AllWork(CUctx_st* context) {
  Work work;
  for (CUstream_st& stream : context->streams) work.emplace_back(&stream, stream.given);
  return work;
}

void Serve(CUstream_st* stream) {
  Lock lock(state.mutex);
  while (true) {
    state.changed.wait(lock, [&] { return stream->destroyed || !stream->tasks.empty(); });
    if (stream->tasks.empty()) return;
    const std::function<void()> task = std::move(stream->tasks.front());
    stream->tasks.pop_front();
    lock.unlock();
    task();
    lock.lock();
    ++stream->done;
    state.changed.notify_all();
  }
}

CUstream_st* NewStream(CUctx_st* context) {
  CUstream_st* const stream = &context->streams.emplace_back(context);
  std::thread(Serve, stream).detach();
  return stream;
}

// The handle 1 is the context's default stream.
CUstream_st* Resolve(CUstream_st* stream, CUctx_st* context) {
  if (std::bit_cast<uintptr_t>(stream) != 1) return stream;
  if (context->legacy == nullptr) context->legacy = NewStream(context);
  return context->legacy;
}

int Enqueue(CUstream_st* stream, std::function<void()> task) {
  if (stream->destroyed) return Fault("the stream was destroyed");
  stream->tasks.push_back(std::move(task));
  ++stream->given;
  state.changed.notify_all();
  return 0;
}

// Copies once work of that kind is no longer held, and a little later still.
void CopyLate(FakeCudaWork kind, Address from, char* to, Address to_address, size_t size) {
  Lock lock(state.mutex);
  state.changed.wait(lock, [&] { return !state.held[kind]; });
  lock.unlock();
  std::this_thread::sleep_for(std::chrono::microseconds(300));
  lock.lock();
  if (!Allocated(from, size) || (to_address != 0 && !Allocated(to_address, size))) {
    Fault("memory was freed while a stream had work on it");
    return;
  }
  std::memcpy(to, HostSide(from), size);
}

Address Allocate(size_t size, Address bit) {
  char* const bytes = new char[size];
  std::memset(bytes, kFakeCudaJunk, size);
  const Address address = std::bit_cast<Address>(bytes) | bit;
  state.memory[address] = size;
  return address;
}

// Unlike the real driver, which only may, this never waits for the streams.
int Free(Address address, int64_t* bytes) {
  const auto found = state.memory.find(address);
  if (found == state.memory.end()) return Fault("freeing what is not allocated");
  *bytes -= static_cast<int64_t>(found->second);
  state.memory.erase(found);
  delete[] HostSide(address);
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int cuGetErrorString(int error, const char** text) {
  *text = error == kOutOfMemory ? "out of memory" : "a fake failure";
  return 0;
}

int cuInit(unsigned flags) { return flags == 0 ? 0 : kInvalidValue; }

int cuDeviceGetCount(int* count) {
  *count = kGpus;
  return 0;
}

int cuDeviceGet(int* device, int index) {
  *device = 100 + index;  // A handle is not promised to be the index.
  return 0;
}

int cuDevicePrimaryCtxRetain(CUctx_st** context, int device) {
  if (device < 100 || device >= 100 + kGpus) return kInvalidValue;
  *context = &state.contexts[device - 100];
  return 0;
}

int cuThreadExchangeStreamCaptureMode(unsigned* mode) {
  std::swap(*mode, capture_mode);
  return 0;
}

int cuCtxGetCurrent(CUctx_st** context) {
  *context = current.empty() ? nullptr : current.back();
  return 0;
}

int cuCtxGetDevice(int* device) {
  if (current.empty()) return kInvalidContext;
  *device = 100 + static_cast<int>(current.back() - state.contexts);
  return 0;
}

int cuCtxSetCurrent(CUctx_st* context) {
  if (!current.empty()) current.pop_back();
  if (context != nullptr) current.push_back(context);
  return 0;
}

int cuCtxPushCurrent_v2(CUctx_st* context) {
  current.push_back(context);
  return 0;
}

int cuCtxPopCurrent_v2(CUctx_st** context) {
  return InContext([&](Lock&) {
    *context = current.back();
    current.pop_back();
    return 0;
  });
}

int cuCtxSynchronize() {
  return InContext([](Lock& lock) {
    ++state.counts.synchronizations;
    WaitFor(lock, AllWork(current.back()));
    return 0;
  });
}

#ifndef FAKE_CUDA_BEFORE_12_5
int cuCtxRecordEvent(CUctx_st* context, CUevent_st* event) {
  return InContext([&](Lock&) {
    if (event->context != context) return Fault("the event is of another context");
    event->work = AllWork(context);
    return 0;
  });
}
#endif

int cuStreamCreate(CUstream_st** stream, unsigned flags) {
  return InContext([&](Lock&) {
    if (flags != 1) return Fault("the stream would wait for the default stream");
    *stream = NewStream(current.back());
    ++state.counts.handles;
    return 0;
  });
}

int cuStreamDestroy_v2(CUstream_st* stream) {
  return InContext([&](Lock&) {
    stream->destroyed = true;
    state.changed.notify_all();
    --state.counts.handles;
    return 0;
  });
}

int cuStreamWaitEvent(CUstream_st* stream, CUevent_st* event, unsigned /*flags*/) {
  return InContext([&](Lock&) {
    return Enqueue(Resolve(stream, current.back()), [work = event->work] {
      Lock lock(state.mutex);
      WaitFor(lock, work);
    });
  });
}

int cuEventCreate(CUevent_st** event, unsigned /*flags*/) {
  return InContext([&](Lock&) {
    *event = new CUevent_st{current.back(), {}};
    ++state.counts.handles;
    return 0;
  });
}

int cuEventDestroy_v2(CUevent_st* event) {
  return InContext([&](Lock&) {
    delete event;
    --state.counts.handles;
    return 0;
  });
}

int cuEventRecord(CUevent_st* event, CUstream_st* stream) {
  return InContext([&](Lock&) {
    if (event->context != stream->context) return Fault("the event is of another context");
    event->work = {{stream, stream->given}};
    return 0;
  });
}

int cuEventSynchronize(CUevent_st* event) {
  return InContext([&](Lock& lock) {
    WaitFor(lock, Work(event->work));
    return 0;
  });
}

int cuMemAlloc_v2(Address* address, size_t size) {
  return InContext([&](Lock&) -> int {
    if (size == 0) return Fault("allocating nothing");
    if (std::cmp_greater(size, state.memory_limit - state.counts.device_bytes)) return kOutOfMemory;
    *address = Allocate(size, kDeviceBit);
    ++state.counts.allocations;
    state.counts.device_bytes += static_cast<int64_t>(size);
    return 0;
  });
}

int cuMemFree_v2(Address address) {
  return InContext([&](Lock&) { return Free(address, &state.counts.device_bytes); });
}

int cuMemHostAlloc(void** address, size_t size, unsigned /*flags*/) {
  return InContext([&](Lock&) {
    *address = HostSide(Allocate(size, 0));
    state.counts.pinned_bytes += static_cast<int64_t>(size);
    return 0;
  });
}

int cuMemFreeHost(void* address) {
  return InContext(
      [&](Lock&) { return Free(std::bit_cast<Address>(address), &state.counts.pinned_bytes); });
}

int cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t size, CUstream_st* stream) {
  return InContext([&](Lock&) {
    const auto source = std::bit_cast<Address>(from);
    if (state.broken) return kLaunchFailed;
    if (!Allocated(source, size)) return Fault("the source of an upload is not pinned");
    if (!Allocated(to, size)) return Fault("an upload overruns its target");
    ++state.counts.uploads;
    return Enqueue(stream, [=] { CopyLate(kFakeCudaCopies, source, HostSide(to), to, size); });
  });
}

// As with the real driver, it does not wait for non-blocking streams.
int cuMemcpyDtoH_v2(void* to, Address from, size_t size) {
  return InContext([&](Lock&) {
    if (!Allocated(from, size)) return Fault("a download overruns its source");
    std::memcpy(to, HostSide(from), size);
    return 0;
  });
}

CUstream_st* FakeCudaNewStream(int gpu) {
  const Lock lock(state.mutex);
  return NewStream(&state.contexts[gpu]);
}

void FakeCudaLaunchRead(CUstream_st* stream, const void* from, char* to, size_t size) {
  const Lock lock(state.mutex);
  Enqueue(Resolve(stream, &state.contexts[0]),
          [=] { CopyLate(kFakeCudaKernels, std::bit_cast<Address>(from), to, 0, size); });
}

void FakeCudaFinish(CUstream_st* stream) {
  Lock lock(state.mutex);
  stream = Resolve(stream, &state.contexts[0]);
  WaitFor(lock, {{stream, stream->given}});
}

void FakeCudaHold(FakeCudaWork kind, bool held) {
  const Lock lock(state.mutex);
  state.held[kind] = held;
  state.changed.notify_all();
}

void FakeCudaLimit(int64_t device_bytes, bool broken) {
  const Lock lock(state.mutex);
  state.memory_limit = device_bytes;
  state.broken = broken;
}

FakeCudaCounts FakeCudaCount() {
  const Lock lock(state.mutex);
  if (!current.empty() || capture_mode != 0) Fault("the caller's thread was not left as it was");
  return state.counts;
}

}  // extern "C"
#pragma GCC visibility pop
