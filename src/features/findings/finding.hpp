// One finding: its kind with the evidence, and the time that it puts at stake.
#pragma once

#include <cstdint>
#include <variant>

#include "hardware/occupancy.hpp"
#include "hardware/setup.hpp"

namespace kerntap::tool {

/// Something that costs time and has a remedy. docs/findings.md gives each one's test.
struct Finding {
  struct IdleDevice {
    double launches_ns;
    bool uses_graphs;
    double share_in_graphs;  ///< The share of the idle time that came before a graph's nodes.
  };
  struct SmallGrid {
    double groups = 0;
    uint64_t units = 0;
  };
  struct GroupSize {
    double threads = 0;
    double multiple = 0;
  };
  struct LowOccupancy {
    Occupancy occupancy;
  };
  struct LocalMemory {};
  struct SlowTransfers {
    double bytes_per_second = 0;
  };
  struct SmallTransfers {};
  struct RepeatedTransfers {};
  struct RepeatedBuilds {
    const read::Build* first = nullptr;
  };
  struct SlowLaunches {
    double usual_ns = 0;
    int64_t longest_ns = 0;
    uint64_t longest_id = 0;
  };
  using Evidence =
      std::variant<IdleDevice, SmallGrid, GroupSize, LowOccupancy, LocalMemory, SlowTransfers,
                   SmallTransfers, RepeatedTransfers, RepeatedBuilds, SlowLaunches>;

  Evidence evidence;
  double stake_ns = 0;  ///< An estimate of how much sooner the remedy would let the program end.
  uint64_t count = 0;   ///< The launches, gaps or builds concerned.
  double total_ns = 0;  ///< Their time.
  /// The setup with the most at stake. An idle device has only its device, and builds have nothing.
  Setup setup;
  uint64_t processes = 0;   ///< At most this many processes have the problem.
  double side_by_side = 1;  ///< How many kernels ran at a time during the launches of `setup`.
};

}  // namespace kerntap::tool
