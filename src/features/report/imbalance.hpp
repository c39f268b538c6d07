// How unevenly a job's ranks share the time in kernels.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "query/tally.hpp"
#include "read/ending.hpp"

namespace kerntap::tool {

struct ProcessSummary {
  struct Kernel {
    const read::Kernel* kernel = nullptr;
    uint64_t calls = 0;
    std::optional<int64_t> self_ns;
  };

  const read::Process* process = nullptr;
  Calls calls;
  uint64_t kernel_calls = 0;
  std::optional<int64_t> kernel_ns;
  int64_t first_start_ns = INT64_MAX;  ///< Of its launches, as is the last end.
  int64_t last_end_ns = 0;
  read::Ending ending;
  std::vector<Kernel> kernels;  ///< Only in the view by process. The most time first.

  /// Where not all can be shown, those with the greatest are.
  [[nodiscard]] auto weight() const {
    return std::tuple(ending.is_crash(), ending.is_failure(), calls.unknown > 0, kernel_ns);
  }
};

/// One kernel's own time, or that of all, over the workers. One that never ran it counts as 0.
struct Balance {
  const read::Kernel* kernel = nullptr;
  uint64_t calls = 0;
  uint64_t workers = 0;  ///< Those that ran it.
  int64_t min_ns = 0;
  int64_t mean_ns = 0;
  int64_t max_ns = 0;
  const read::Process* slowest = nullptr;  ///< Null if no launch has a time.

  /// What perfect sharing would save.
  [[nodiscard]] int64_t excess_ns() const { return max_ns - mean_ns; }
  [[nodiscard]] std::optional<double> ratio() const {
    return mean_ns > 0 ? std::optional(static_cast<double>(max_ns) / static_cast<double>(mean_ns))
                       : std::nullopt;
  }
};

/// A worker is a rank, with all its processes, if it has any. In a trace without ranks, it is a
/// process that ran a kernel.
struct Imbalance {
  struct Worker {
    uint64_t number = 0;  ///< Its rank, or else its pid.
    int64_t kernel_ns = 0;
  };

  bool is_of_ranks = false;
  std::vector<Worker> workers;
  Balance all;
  std::vector<Balance> kernels;  ///< Only in the view by process. The most excess first.
};

Imbalance find_imbalance(std::span<const ProcessSummary> processes, const read::Trace& trace);

}  // namespace kerntap::tool
