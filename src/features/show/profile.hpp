// A profile is all that a trace says about one kernel or work: its times, its setups, its roofline.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "hardware/occupancy.hpp"
#include "hardware/roofline.hpp"
#include "query/sums/origins.hpp"
#include "query/sums/tally.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// The launches of one setup. The manual calls such a row a shape.
struct SetupProfile : CallSums {
  Setup setup;
  std::optional<Occupancy> occupancy;
};

/// It points into its trace, which must outlive it.
struct Profile : CallSums {
  const read::Kernel* definition = nullptr;
  kerntap_backend backend{};
  std::optional<Spread> spread;
  /// The one with the most time comes first. A work has the setups of its kernels.
  std::vector<SetupProfile> setups;
  Origins origins;                   ///< Empty if the trace has no lines and no operators.
  uint64_t launches_past_limit = 0;  ///< The launches that are in none of `setups`.
  /// A kernel may run in several precisions and on several devices, each with its own ceilings. The
  /// roofline covers only the launches of the pair that took the most time.
  std::optional<Roofline> roofline;
  std::string_view roofline_device;  ///< The name of the roofline's device, or empty for the CPU.
  std::vector<const read::Kernel*> other_matches;  ///< The other kernels that the name matches.
  /// Whether so many kernels matched that some were left out. The sums may then lack launches.
  bool is_among_too_many = false;

  [[nodiscard]] bool is_work() const { return definition->kind == KERNTAP_KIND_WORK; }
};

}  // namespace kerntap::tool
