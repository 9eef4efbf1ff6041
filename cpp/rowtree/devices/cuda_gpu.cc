#include "rowtree/devices/cuda_gpu.h"

namespace rowtree::cuda {

Result<std::shared_ptr<const Gpu>> Gpu::Open(int index) {
  RT_ASSIGN(std::unique_ptr<const Driver> driver, Driver::Load());
  int count = 0;
  RT_TRY(driver->count_devices(&count));
  if (index >= count) {
    return Status::Invalid("there is no such GPU: this process sees ", count, ", numbered from 0");
  }
  int device = 0;
  RT_TRY(driver->get_device(&device, index));
  Context context = nullptr;
  RT_TRY(driver->retain_primary_context(&context, device));
  return std::make_shared<Gpu>(std::move(driver), context, index);
}

template <typename T, typename Handle>
std::shared_ptr<T> Gpu::Own(Handle handle, Driver::Function<Handle> Driver::* destroy) const {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives device addresses as integers.
  return {reinterpret_cast<T*>(handle), [gpu = shared_from_this(), handle, destroy](T*) {
            std::ignore = gpu->Run([&](const Driver& driver) { return (driver.*destroy)(handle); });
          }};
}

Result<EventPtr> Gpu::NewEvent() const {
  Event event = nullptr;
  RT_TRY(Run([&](const Driver& driver) {
    return driver.create_event(&event, kEventBlockingSync | kEventDisableTiming);
  }));
  return Own<CUevent_st>(event, &Driver::destroy_event);
}

Result<StreamPtr> Gpu::NewStream() const {
  Stream stream = nullptr;
  RT_TRY(
      Run([&](const Driver& driver) { return driver.create_stream(&stream, kStreamNonBlocking); }));
  return Own<CUstream_st>(stream, &Driver::destroy_stream);
}

Result<std::shared_ptr<void>> Gpu::Allocate(int64_t bytes) const {
  Address address = 0;
  RT_TRY(Run([&](const Driver& driver) { return driver.allocate(&address, bytes); }));
  return Own<void>(address, &Driver::free);
}

Result<std::shared_ptr<void>> Gpu::AllocatePinned(int64_t bytes) const {
  void* address = nullptr;
  RT_TRY(Run([&](const Driver& driver) { return driver.allocate_pinned(&address, bytes, 0); }));
  return Own<void>(address, &Driver::free_pinned);
}

Result<EventPtr> Gpu::Fence() const {
  RT_ASSIGN(EventPtr event, NewEvent());
  RT_TRY(Run([&](const Driver& driver) {
    // An event that was never recorded counts as done.
    if (!driver.record_context.exists()) return driver.synchronize_context();
    return driver.record_context(context_, event.get());
  }));
  return event;
}

Status Gpu::WaitFor(const EventPtr& event) const {
  return Run([&](const Driver& driver) { return driver.synchronize_event(event.get()); });
}

Status Gpu::WaitForAll() const {
  return Run([](const Driver& driver) { return driver.synchronize_context(); });
}

}  // namespace rowtree::cuda
