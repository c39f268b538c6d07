// How much of the host's memory this process may take.
//
// Two kinds of limit can lie below the machine's size. Past a resource limit (`ulimit -v` or `-d`),
// the system refuses an allocation. Past the limit of a control group, it grants the allocation and
// kills the process when the pages are written, so there the runtime has to refuse by itself.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace kerntap::compute {

/// The machine's memory, or the lowest limit on this process.
size_t host_memory_bytes();

/// The share of the limits that is left to one device whose buffers are in host memory. The rest of
/// the program, and the other processes of its control group, count against the same limits. So it
/// measures their use again whenever the device has grown by some megabytes.
class HostBudget {
 public:
  /// Whether the device, which holds `own_bytes`, may ask the system for `bytes` more.
  bool admits(size_t bytes, size_t own_bytes);

  /// What the device could hold in all, when that was last measured. SIZE_MAX if nothing limits it.
  [[nodiscard]] size_t usable_bytes() const {
    return usable_bytes_.load(std::memory_order_relaxed);
  }

 private:
  std::atomic<size_t> usable_bytes_ = SIZE_MAX;
  /// How many more bytes it admits before it measures again.
  std::atomic<int64_t> unmeasured_bytes_ = 1 << 20;
};

}  // namespace kerntap::compute
