#include "compute/memory/allocator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "compute/device_state.hpp"
#include "compute/queues/queue_state.hpp"

namespace kerntap::compute {
namespace {

/// Asking a driver what has completed costs as much as a launch.
constexpr std::chrono::microseconds kPollPause(50);

/// A host that runs ahead of the device waits for it, once the buffers that it has dropped take
/// this share of the memory.
constexpr size_t kHeldShare = 8;

/// How many of a queue's latest held blocks are tried for its next result.
constexpr size_t kHeldCandidates = 16;

}  // namespace

std::string size_text(size_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  auto size = static_cast<double>(bytes);
  while (size >= 1024) {
    size /= 1024;
    ++unit;
  }
  return fmt::format("{:.{}f} {}", size, unit > 0 ? 1 : 0, kUnits.at(unit));
}

Block Allocator::allocate(size_t bytes, QueueState* writer) {
  Lock lock(mutex_);
  kerntap_event_kind kind = KERNTAP_EVENT_POOL_HIT;
  Block block = take_held(bytes, writer);
  if (block.handle == nullptr) {
    block = take_new(bytes, lock, kind);
  }
  ++buffers_;
  buffer_bytes_.store(buffer_bytes_ + bytes, std::memory_order_relaxed);
  trace(kind, block.handle, bytes);
  return block;
}

Block Allocator::take_held(size_t bytes, QueueState* writer) {
  const auto entry = held_.find(writer);
  if (entry == held_.end()) {
    return {};
  }
  auto& waiting = entry->second;
  auto candidate = waiting.end();
  for (size_t tried = 0; tried < std::min(waiting.size(), kHeldCandidates); ++tried) {
    const Block& block = (--candidate)->second;
    if (block.bytes == bytes && block.uses.size() == 1 && block.manager == manager_) {
      spare_entry_ = waiting.extract(candidate);
      held_bytes_ -= bytes;
      return std::move(spare_entry_.mapped());
    }
  }
  return {};
}

Block Allocator::take_new(size_t bytes, Lock& lock, kerntap_event_kind& kind) {
  if (!held_.empty()) {
    const auto now = std::chrono::steady_clock::now();
    const bool is_due = now >= next_poll_;
    next_poll_ = is_due ? now + kPollPause : next_poll_;
    collect(is_due);
    while (held_bytes_ > device_.info.memory_bytes / kHeldShare && wait_for_held(lock)) {
    }
  }
  const size_t taken_before = device_.driver_bytes.load(std::memory_order_relaxed);
  void* handle = bytes <= device_.info.max_buffer_bytes ? manager_->allocate(bytes) : nullptr;
  const bool is_reused =
      handle != nullptr && device_.driver_bytes.load(std::memory_order_relaxed) == taken_before;
  handle = handle != nullptr ? handle : insist(bytes, lock);
  kind = is_reused ? KERNTAP_EVENT_POOL_HIT : KERNTAP_EVENT_POOL_MISS;
  return {.handle = handle, .bytes = bytes, .manager = manager_};
}

void* Allocator::insist(size_t bytes, Lock& lock) {
  const size_t limit = device_.info.max_buffer_bytes;
  for (bool is_worth_it = bytes <= limit; is_worth_it; is_worth_it = wait_for_held(lock)) {
    manager_->free_cache();
    if (void* handle = manager_->allocate(bytes)) {
      return handle;
    }
  }
  trace(KERNTAP_EVENT_OUT_OF_MEMORY, nullptr, bytes);
  throw OutOfMemory(fmt::format(
      "{} has no room for {}{}\n{}", device_.info.id, size_text(bytes),
      bytes > limit ? ": its largest buffer is " + size_text(limit) : ", even with its cache freed",
      description()));
}

void Allocator::release(Block block) {
  const Lock lock(mutex_);
  const void* handle = block.handle;
  const size_t bytes = block.bytes;
  const size_t held_before = held_bytes_;
  --buffers_;
  buffer_bytes_.store(buffer_bytes_ - bytes, std::memory_order_relaxed);
  settle(std::move(block));
  if (held_bytes_ > held_before) {
    trace(KERNTAP_EVENT_POOL_HOLD, handle, bytes);
  }
}

void Allocator::settle(Block block) {
  while (!block.uses.empty() && block.uses.back().queue->has_completed(block.uses.back().serial)) {
    block.uses.pop_back();
  }
  if (block.uses.empty()) {
    trace(KERNTAP_EVENT_POOL_RELEASE, block.handle, block.bytes);
    block.manager->release(block.handle, block.bytes);
    if (block.manager != manager_) {
      block.manager->free_cache();  // A manager that was replaced is never asked for a block again.
    }
    return;
  }
  held_bytes_ += block.bytes;
  const LastUse& use = block.uses.back();
  auto& waiting = held_[use.queue.get()];
  const uint64_t serial = use.serial;
  if (spare_entry_.empty()) {
    waiting.emplace_hint(waiting.end(), serial, std::move(block));
    return;
  }
  spare_entry_.key() = serial;
  spare_entry_.mapped() = std::move(block);
  waiting.insert(waiting.end(), std::exchange(spare_entry_, {}));
}

void Allocator::collect(bool asks_driver) {
  std::vector<Block> done;
  for (auto entry = held_.begin(); entry != held_.end();) {
    auto& [queue, waiting] = *entry;
    while (!waiting.empty() && (asks_driver ? queue->poll(waiting.begin()->first)
                                            : queue->has_completed(waiting.begin()->first))) {
      done.push_back(std::move(waiting.extract(waiting.begin()).mapped()));
    }
    entry = waiting.empty() ? held_.erase(entry) : std::next(entry);
  }
  for (Block& block : done) {
    held_bytes_ -= block.bytes;
    settle(std::move(block));
  }
}

/// Returns false if there is nothing that this thread may wait for.
bool Allocator::wait_for_held(Lock& lock) {
  if (held_.empty() || QueueState::is_inside_any()) {
    return false;
  }
  const size_t held_before = held_bytes_;
  collect(true);
  if (held_bytes_ == held_before && !held_.empty()) {
    const LastUse use = held_.begin()->second.begin()->second.uses.back();
    lock.unlock();
    use.queue->await(use.serial);
    lock.lock();
    collect(false);
  }
  return true;
}

Allocator::Lock Allocator::up_to_date() {
  device_.check_own();
  Lock lock(mutex_);
  collect(true);
  return lock;
}

void Allocator::set_manager(std::shared_ptr<MemoryManager> manager) {
  const Lock lock = up_to_date();
  std::exchange(manager_, std::move(manager))->free_cache();
}

MemoryUsage Allocator::usage() {
  const Lock lock = up_to_date();
  return {.buffers = buffers_,
          .buffer_bytes = buffer_bytes_,
          .held_bytes = held_bytes_,
          .driver_bytes = device_.driver_bytes,
          .pressure = manager_->pressure()};
}

double Allocator::pressure() {
  const Lock lock(mutex_);
  return manager_->pressure();
}

double Allocator::room_bytes() {
  const Lock lock(mutex_);
  const double share = manager_->pressure();
  return share > 0 ? static_cast<double>(buffer_bytes_ + held_bytes_) * (1 - share) / share
                   : static_cast<double>(device_.info.memory_bytes);
}

std::string Allocator::describe() {
  const Lock lock = up_to_date();
  return description();
}

void Allocator::free_cache() {
  const Lock lock = up_to_date();
  manager_->free_cache();
}

std::string Allocator::description() const {
  return fmt::format("{}: {} in {} buffer{}, {} held for launches, {} from the driver\n{}",
                     device_.info.id, size_text(buffer_bytes_), buffers_, buffers_ == 1 ? "" : "s",
                     size_text(held_bytes_), size_text(device_.driver_bytes), manager_->describe());
}

void Allocator::trace(kerntap_event_kind kind, const void* handle, size_t bytes) const {
  if (device_.is_traced) {
    const kerntap_event event{.place = device_.place(),
                              .kind = kind,
                              .address = reinterpret_cast<uintptr_t>(handle),
                              .bytes = bytes,
                              .in_use_bytes = buffer_bytes_};
    kerntap_note_event(&event);
  }
}

}  // namespace kerntap::compute
