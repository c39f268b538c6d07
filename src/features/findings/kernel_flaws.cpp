#include "features/findings/kernel_flaws.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "hardware/nvidia.hpp"

namespace kerntap::tool {
namespace {

using Flaws = std::vector<Flaw>;

constexpr uint64_t kUsualStackBytes = 64;  ///< printf and the trigonometric functions take some.

/// A library's authors chose its geometry and occupancy, and the user cannot change them.
bool is_from_library(const Setup& setup) {
  return !setup.library.empty() ||
         (nvidia::is_nvidia(setup.device) && nvidia::is_named_for_library(*setup.kernel));
}

void add_geometry_flaws(Flaws& flaws, const Setup& setup, double side_by_side) {
  const Geometry& geometry = setup.geometry;
  const uint64_t units = setup.device_fact(KERNTAP_FACT_UNITS).value_or(0);
  // Where the driver chose the group size, there are at most as many groups as threads.
  const double groups = geometry.groups().value_or(geometry.threads().value_or(0));
  if (const double used =
          std::round(groups * side_by_side) / static_cast<double>(std::max<uint64_t>(units, 1));
      groups > 0 && used <= 0.5) {
    flaws.push_back({Finding::SmallGrid{groups, units}, 1 - used});
  }
  const double threads = geometry.group_threads().value_or(0);
  const auto multiple =
      static_cast<double>(setup.device_fact(KERNTAP_FACT_WARP_SIZE)
                              .value_or(setup.resources.preferred_multiple.value_or(0)));
  if (threads > 0 && multiple > 0 && geometry.threads() > multiple) {
    if (const double idle = 1 - (threads / (std::ceil(threads / multiple) * multiple));
        idle >= 0.1) {
      flaws.push_back({Finding::GroupSize{threads, multiple}, idle});
    }
  }
}

void add_resource_flaws(Flaws& flaws, const Setup& setup) {
  // If the grid fits into one wave, all its blocks run at once, and more room would change nothing.
  if (const auto occupancy = occupancy_of(setup);
      occupancy && occupancy->share <= 0.25 && occupancy->waves > 1) {
    flaws.push_back({Finding::LowOccupancy{*occupancy}, 1 - (2 * occupancy->share)});
  }
  if (const auto bytes = static_cast<double>(setup.resources.private_bytes.value_or(0));
      bytes > kUsualStackBytes && !setup.is_on_host()) {
    const double in_registers = 4 * static_cast<double>(setup.resources.registers.value_or(64));
    flaws.push_back({Finding::LocalMemory{}, bytes / (bytes + in_registers)});
  }
}

/// The share of the time that this kind of flaw wastes, or 0 if it is not among the flaws.
double severity(const Flaws& flaws, size_t kind) {
  const auto found =
      std::ranges::find(flaws, kind, [](const Flaw& flaw) { return flaw.evidence.index(); });
  return found != flaws.end() ? found->wasted_share : 0;
}

/// `rivals` are the setups in which a kernel solved one problem, as under an autotuner. If a flaw
/// is worse in the fastest setup than in a slower one, then mending that flaw gains nothing.
void drop_disproved(const std::vector<size_t>& rivals, std::span<const SetupTime> times,
                    std::vector<Flaws>& flaws) {
  const size_t fastest =
      std::ranges::min(rivals, {}, [&times](size_t number) { return times[number].usual_ns(); });
  const Setup& best = times[fastest].setup;
  std::set<size_t> disproved;
  for (const size_t rival : rivals) {
    // Without any sizes to go by, a larger grid alone more likely means a larger problem.
    const Setup& other = times[rival].setup;
    const bool is_same_problem = times[rival].scalars != 0 || other.sizes != Shape() ||
                                 other.resources != best.resources ||
                                 other.geometry.block != best.geometry.block;
    for (const Flaw& flaw : flaws[fastest]) {
      if (is_same_problem && severity(flaws[rival], flaw.evidence.index()) < flaw.wasted_share) {
        disproved.insert(flaw.evidence.index());
      }
    }
  }
  for (const size_t rival : rivals) {
    std::erase_if(flaws[rival], [&disproved](const Flaw& flaw) {
      return disproved.contains(flaw.evidence.index());
    });
  }
}

}  // namespace

std::vector<Flaws> find_flaws(std::span<const SetupTime> times) {
  std::vector<Flaws> flaws(times.size());
  // By the kernel's symbol, the device's name, the stated sizes and the scalar arguments.
  std::map<std::tuple<std::string_view, std::string_view, Shape, uint64_t>, std::vector<size_t>>
      by_problem;
  for (size_t number = 0; number < flaws.size(); ++number) {
    const Setup& setup = times[number].setup;
    if (setup.kernel->kind == KERNTAP_KIND_KERNEL && setup.device != nullptr &&
        !is_from_library(setup)) {
      add_geometry_flaws(flaws[number], setup, times[number].side_by_side());
      add_resource_flaws(flaws[number], setup);
      by_problem[{setup.kernel->symbol, setup.device->name, setup.sizes, times[number].scalars}]
          .push_back(number);
    }
  }
  for (const auto& [problem, rivals] : by_problem) {
    drop_disproved(rivals, times, flaws);
  }
  return flaws;
}

}  // namespace kerntap::tool
