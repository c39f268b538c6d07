// Gets a device's buffers from its memory manager. It holds a dropped buffer back from the manager
// until the launches that use it have completed.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "kerntap/compute/buffer.hpp"
#include "kerntap/compute/error.hpp"
#include "kerntap/compute/memory.hpp"
#include "kerntap/trace_runtime.h"

namespace kerntap::compute {

/// The last command of one queue to use a block.
struct LastUse {
  std::shared_ptr<QueueState> queue;
  uint64_t serial;
};

struct Block {
  void* handle = nullptr;
  size_t bytes = 0;
  std::shared_ptr<MemoryManager> manager;  ///< Null if the user owns it.
  std::vector<LastUse> uses;
};

class Allocator {
 public:
  explicit Allocator(DeviceState& device)
      : device_(device), manager_(make_pool(DriverMemory(device))) {}

  /// If `writer` is the first queue to use it, the block may be one that only that queue still
  /// uses.
  Block allocate(size_t bytes, QueueState* writer);
  void release(Block block);

  void set_manager(std::shared_ptr<MemoryManager> manager);
  MemoryUsage usage();
  std::string describe();
  void free_cache();

  /// The manager's own figures. This does not ask the driver what has completed.
  double pressure();

  /// What that leaves, if it is the share of some capacity that the buffers take.
  double room_bytes();

  /// Returns the result of `call`, which allocates about `bytes`. If memory is short, `reclaim`
  /// gets a chance to drop buffers. It may need a buffer of its own for that, so it runs as soon as
  /// there is no room for a second allocation of that size.
  template <typename Reclaim, typename Call>
  auto with_room_for(size_t bytes, const Reclaim& reclaim, const Call& call) {
    if (room_bytes() < 2 * static_cast<double>(bytes)) {
      reclaim();
    }
    for (;;) {
      const uint64_t reclaims_before = reclaims_;
      try {
        return call();
      } catch (const OutOfMemory&) {
        reclaim();
        if (reclaims_ == reclaims_before) {
          throw;
        }
      }
    }
  }

  /// Says that buffers were dropped to make room. Any thread that has just failed then tries again.
  void note_reclaimed() { ++reclaims_; }

  [[nodiscard]] size_t buffer_bytes() const { return buffer_bytes_; }

  /// It takes no lock.
  void trace(kerntap_event_kind kind, const void* handle, size_t bytes) const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// Locks, and takes back all that has completed.
  Lock up_to_date();

  // These need the lock.
  Block take_held(size_t bytes, QueueState* writer);
  Block take_new(size_t bytes, Lock& lock, kerntap_event_kind& kind);
  void settle(Block block);
  void collect(bool asks_driver);
  bool wait_for_held(Lock& lock);
  void* insist(size_t bytes, Lock& lock);
  [[nodiscard]] std::string description() const;

  DeviceState& device_;
  std::mutex mutex_;
  std::shared_ptr<MemoryManager> manager_;
  size_t buffers_ = 0;
  size_t held_bytes_ = 0;
  std::atomic<size_t> buffer_bytes_ = 0;  ///< Written only under the lock.
  std::atomic<uint64_t> reclaims_ = 0;

  /// Each block waits under one of its queues at a time, by serial. A queue whose last block was
  /// taken again stays until the next `collect`, since a loop will soon drop another.
  using Waiting = std::multimap<uint64_t, Block>;
  std::map<QueueState*, Waiting> held_;
  /// The entry of the block that was last taken again, which is kept for reuse.
  Waiting::node_type spare_entry_;
  std::chrono::steady_clock::time_point next_poll_;
};

/// As in "1.5 MiB".
std::string size_text(size_t bytes);

}  // namespace kerntap::compute
