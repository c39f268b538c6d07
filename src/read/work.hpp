// A work is a call that computes one thing with one or more kernels, such as a call of cuBLAS.
#pragma once

#include <cstdint>
#include <optional>

#include "read/amounts.hpp"
#include "read/catalog.hpp"
#include "read/facts.hpp"

namespace kerntap::read {

/// One mark of device work, or one replay of such a mark that a graph captured. Its members are the
/// kernels that compute it, and the longest of them carries its flops and bytes.
struct Work {
  uint64_t id = 0;
  const Kernel* definition = nullptr;
  OwnedAmounts claim;
  Facts facts;

  /// The members that have ended on the CPU, or on devices.
  struct Members {
    uint64_t longest = 0;  ///< Its id, or 0 if there are none. One that failed is the last resort.
    int64_t longest_rank = 0;
    int64_t total_ns = 0;
    bool all_timed = true;
    bool any_ran = false;
  };

  bool open = true;      ///< Whether more members may be issued.
  uint64_t pending = 0;  ///< Members that were issued and are not among those below yet.
  Members on_cpu;
  Members on_devices;

  [[nodiscard]] bool settled() const { return !open && pending == 0; }

  /// A CPU launch beside a device's kernels only drives them.
  [[nodiscard]] const Members& members() const {
    return on_devices.longest != 0 ? on_devices : on_cpu;
  }

  /// The time of its members together, if that of each is known.
  [[nodiscard]] std::optional<int64_t> duration_ns() const {
    return members().all_timed ? std::optional(members().total_ns) : std::nullopt;
  }
};

}  // namespace kerntap::read
