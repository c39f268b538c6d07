// Lets a test choose the launches' times, and where a scan cuts a process into parts.
#pragma once

#include <span>
#include <vector>

#include "read/parts/part.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {

/// Records a CUDA launch of so many blocks. It is issued when the previous one ends, so that a
/// step's wall time follows from the durations and not from how fast the test runs.
inline void launch_grid(uint32_t kernel, uint64_t blocks, int64_t duration_ns) {
  static int64_t now_ns = kerntap_recorder_now_ns();
  const kerntap_fact fact{.key = KERNTAP_FACT_GRID_X, .value = blocks};
  const kerntap_launch record{.kernel = kernel, .host_ns = now_ns, .facts = &fact, .fact_count = 1};
  finish(kerntap_recorder_launch(&record), duration_ns);
  now_ns += duration_ns;
}

/// Feeds the launches of a trace's only process to a collector as a scan would, `part_size` at a
/// time.
template <typename Collector>
void feed_in_parts(Collector& collector, const read::Trace& trace,
                   std::span<const read::Launch> launches, size_t part_size) {
  for (size_t first = 0; first < launches.size(); first += part_size) {
    read::Part part{.process = trace.processes().front().get(),
                    .is_first = first == 0,
                    .is_last = first + part_size >= launches.size()};
    part.window.from_ns = first == 0 ? INT64_MIN : launches[first].recorded_ns;
    Collector fork = collector.fork(part);
    for (const auto& launch :
         launches.subspan(first, std::min(part_size, launches.size() - first))) {
      fork.add(launch);
    }
    if constexpr (requires { fork.end_part(); }) {
      fork.end_part();
    }
    collector.merge(std::move(fork));
  }
}

}  // namespace kerntap::test
