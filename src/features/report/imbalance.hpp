// What each process did, and how unevenly a job's ranks share the time in kernels.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "features/collectives/collectives.hpp"
#include "query/sums/tally.hpp"
#include "read/ending.hpp"

namespace kerntap::tool {

/// The launches of one kernel in one process.
struct KernelTime {
  const read::Kernel* kernel = nullptr;
  uint64_t calls = 0;
  std::optional<int64_t> self_ns;

  void add(const KernelTime& other);
  [[nodiscard]] double weight() const { return weight_of(self_ns, calls); }
};

struct ProcessSummary {
  const read::Process* process = nullptr;
  Calls calls;
  uint64_t kernel_calls = 0;
  std::optional<int64_t> kernel_ns;
  int64_t collective_ns = 0;  ///< The part of that in NCCL's kernels.
  // When its first launch started, and when its last one ended.
  int64_t first_start_ns = INT64_MAX;
  int64_t last_end_ns = 0;
  // When it issued its first launch whose time was not taken, and its last one with a time.
  int64_t first_untimed_ns = INT64_MAX;
  int64_t last_timed_ns = INT64_MIN;
  read::Ending ending;
  /// Only the view by process fills this in. The kernel with the most time comes first.
  std::vector<KernelTime> kernels;

  void add(const read::Launch& launch) {
    calls.add(launch.status);
    if (launch.kernel().kind == KERNTAP_KIND_KERNEL) {
      ++kernel_calls;
      add_time(kernel_ns, launch.self_ns());
      if (is_collective(launch)) {
        collective_ns = saturating_add(collective_ns, launch.self_ns().value_or(0));
      }
    }
    first_start_ns = std::min(first_start_ns, launch.start_ns.value_or(INT64_MAX));
    last_end_ns = std::max(last_end_ns, launch.end_ns().value_or(0));
    if (launch.status == read::Status::kUntimed) {
      first_untimed_ns = std::min(first_untimed_ns, launch.recorded_ns);
    } else if (launch.duration_ns) {
      last_timed_ns = std::max(last_timed_ns, launch.recorded_ns);
    }
  }
  void add(const ProcessSummary& part);

  /// Whether untimed launches may have run between the timed ones, where the device seems idle.
  [[nodiscard]] bool has_false_gaps() const { return first_untimed_ns < last_timed_ns; }

  /// Where not all processes can be shown, those with the greatest weight are.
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

/// `processes` may be only some of the trace's.
Imbalance find_imbalance(std::span<const ProcessSummary> processes, const read::Trace& trace);

}  // namespace kerntap::tool
