// Implements the public Device.
#include "kerntap/compute/device.hpp"

#include <fmt/core.h>

#include "compute/memory/buffer_state.hpp"
#include "compute/queues/queue_state.hpp"
#include "compute/registry.hpp"

namespace kerntap {
namespace {

size_t bytes_of(const compute::DeviceState& device, size_t count, size_t each_bytes) {
  device.check_own();
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, each_bytes, &bytes)) {
    throw OutOfMemory(fmt::format("{}: no memory holds {} elements of {} bytes", device.info.id,
                                  count, each_bytes));
  }
  return bytes;
}

}  // namespace

std::vector<DeviceInfo> Device::list() {
  return compute::list_devices();
}

Device Device::open(std::string_view id) {
  return Device(compute::open_device(id));
}

const DeviceInfo& Device::info() const {
  return state_->info;
}

void* Device::native() const {
  return state_->driver->native();
}

Queue Device::queue() const {
  return Queue(state_->own_queue());
}

Queue Device::copy_queue() const {
  return Queue(state_->copy_queue());
}

Queue Device::new_queue(QueueOptions options) const {
  const auto queue = compute::on_behalf_of([this] { return "a new queue on " + info().id; },
                                           [&] { return state_->new_queue(options); });
  // Events and buffers keep the queue too, but only these handles can give it work.
  return Queue({queue.get(), [queue](compute::QueueState* dropped) { dropped->retire(); }});
}

Program Device::compile(std::string_view source, std::string_view options) const {
  state_->check_own();
  // NVRTC refuses a byte order mark.
  source.remove_prefix(source.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  return state_->programs.get(std::string(source), std::string(options));
}

Kernel Device::adopt(std::string name, compute::Callable callable) const {
  const void* code = &callable.call.target_type();
  return adopt(std::move(name), std::move(callable), code);
}

Kernel Device::adopt(std::string name, compute::Callable callable, const void* code) const {
  if (!state_->is_cpu()) {
    throw ComputeError(fmt::format(
        "kernel '{}' on {}: a C++ callable runs only on the cpu; compile source for this device",
        name, info().id));
  }
  const std::shared_ptr<compute::Function> function =
      compute::make_cpu_function(std::move(callable));
  if (state_->is_traced && !state_->is_inherited()) {
    function->name_in_trace =
        state_->kernel_names.name_for(name, reinterpret_cast<uintptr_t>(code), '#');
  }
  function->name = std::move(name);
  function->device = state_;
  return Kernel(function);
}

Device::SharedBuffer Device::allocate(size_t count, size_t each_bytes) const {
  const size_t bytes = bytes_of(*state_, count, each_bytes);
  const auto make = [&] { return std::make_shared<compute::BufferState>(*state_, bytes); };
  compute::Reclaimer* reclaimer = state_->reclaimer;
  if (reclaimer == nullptr || !reclaimer->may_reclaim()) {
    return make();
  }
  return state_->allocator.with_room_for(bytes, [reclaimer] { reclaimer->reclaim(); }, make);
}

Device::SharedBuffer Device::wrap_bytes(void* handle, size_t count, size_t each_bytes,
                                        bool is_host) const {
  const size_t bytes = bytes_of(*state_, count, each_bytes);
  return compute::on_behalf_of(
      [&] { return fmt::format("wrapping {} bytes on {}", bytes, info().id); },
      [&] { return std::make_shared<compute::BufferState>(*state_, bytes, handle, is_host); });
}

void Device::set_memory_manager(std::shared_ptr<MemoryManager> manager) const {
  state_->allocator.set_manager(manager ? std::move(manager) : make_pool(driver_memory()));
}

MemoryUsage Device::memory_usage() const {
  return state_->allocator.usage();
}

std::string Device::describe_memory() const {
  return state_->allocator.describe();
}

void Device::free_memory_cache() const {
  state_->allocator.free_cache();
}

}  // namespace kerntap
