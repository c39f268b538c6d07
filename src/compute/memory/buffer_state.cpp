#include "compute/memory/buffer_state.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "compute/queues/queue_state.hpp"

namespace kerntap::compute {

BufferState::BufferState(DeviceState& device, size_t bytes, QueueState* writer)
    : device_(device), block_(bytes > 0 ? device.allocator.allocate(bytes, writer) : Block()) {}

BufferState::BufferState(DeviceState& device, size_t bytes, void* given, bool is_host)
    : device_(device), block_{.bytes = bytes} {
  if (bytes == 0) {
    return;
  }
  if (given == nullptr) {
    throw ComputeError("the handle is null");
  }
  if (is_host) {
    const Driver::Wrapped wrapped = device.driver->wrap_host(given, bytes);
    block_.handle = wrapped.handle;
    wrapped_host_ = wrapped.needs_unwrap ? given : nullptr;
  } else {
    device.driver->check_native(given, bytes);
    block_.handle = given;
  }
}

BufferState::~BufferState() {
  if (device_.is_inherited()) {
    return;
  }
  if (block_.manager) {
    device_.allocator.release(std::move(block_));
  } else {
    let_go();
  }
}

/// The owner is about to free the memory.
void BufferState::let_go() noexcept {
  for (const LastUse& use : block_.uses) {
    if (use.queue.get() != QueueState::inside()) {
      use.queue->await(use.serial);
    }
  }
  if (wrapped_host_ != nullptr) {
    device_.driver->unwrap_host(wrapped_host_, block_.handle);
  }
}

void BufferState::note_use(const Command& command) {
  const std::scoped_lock lock(uses_lock_);
  for (LastUse& use : block_.uses) {
    if (use.queue == command.queue) {
      use.serial = std::max(use.serial, command.serial);
      return;
    }
  }
  note_first_use(command);
}

[[gnu::noinline]] void BufferState::note_first_use(const Command& command) {
  std::erase_if(block_.uses, [](const LastUse& use) { return use.queue->is_settled(use.serial); });
  block_.uses.push_back({command.queue, command.serial});
}

void BufferState::add_work_of_others(const QueueState& own, std::vector<Event>& events) {
  const std::scoped_lock lock(uses_lock_);
  for (const LastUse& use : block_.uses) {
    if (use.queue.get() != &own && !use.queue->has_completed(use.serial)) {
      auto point = std::make_shared<Command>();
      point->queue = use.queue;
      point->kind = Operation::Kind::kNothing;
      point->serial = use.serial;
      events.emplace_back(std::move(point));
    }
  }
}

void BufferState::sync() {
  device_.check_own();
  std::unique_lock lock(uses_lock_);
  const std::vector<LastUse> uses = block_.uses;
  lock.unlock();
  for (const LastUse& use : uses) {
    use.queue->check_may_wait(use.serial);
    use.queue->await(use.serial);
  }
  const auto throw_failures = [&uses] {
    for (const LastUse& use : uses) {
      use.queue->finish(use.serial);
    }
  };
  try {
    if (wrapped_host_ != nullptr) {
      on_behalf_of([this] { return "wrapped memory on " + device_.info.id; },
                   [this] { device_.driver->sync_host(block_.handle, block_.bytes); });
    }
  } catch (const ComputeError&) {
    throw_failures();  // A launch's fault tells more than the refusal that follows it.
    throw;
  }
  throw_failures();
}

}  // namespace kerntap::compute
