// How well the clocks of a job's hosts agree.
#pragma once

#include <cstdint>
#include <optional>

#include "features/report/imbalance.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// How well the times of different hosts line up. Each process is placed by its host's wall clock.
struct Clocks {
  uint64_t hosts = 0;
  uint64_t unsynchronized = 0;  ///< The hosts that said that nothing keeps their clock right.
  /// The most that two hosts' clocks can differ by, if every host vouches for its own.
  std::optional<int64_t> within_ns;
};

Clocks compare_clocks(const read::Trace& trace, std::span<const ProcessSummary> processes);

}  // namespace kerntap::tool
