// What the findings are drawn from. A report gathers all of it during its scan.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "features/findings/setup_times.hpp"
#include "features/findings/short_gaps.hpp"
#include "read/process.hpp"

namespace kerntap::tool {

struct DeviceActivity {
  const read::Device* device = nullptr;
  int64_t idle_ns = 0;
  int64_t transfers_ns = 0;
  int64_t exposed_transfers_ns = 0;  ///< How long transfers ran while no kernel did.
  ShortGaps short_gaps;
};

struct Activity {
  size_t runs = 1;         ///< How often `run --repeat` started the program.
  double launches_ns = 0;  ///< The own time of all launches, whether or not `setups` has them.
  std::span<const SetupTime> setups;
  /// For each process, the time from the start of its first launch to the end of its last.
  std::vector<read::Interval> processes;
  std::vector<DeviceActivity> devices;
  /// Those of each process are in order of time.
  std::vector<std::pair<const read::Process*, const read::Build*>> builds;
};

}  // namespace kerntap::tool
