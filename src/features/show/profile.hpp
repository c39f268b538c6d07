#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hardware/occupancy.hpp"
#include "hardware/roofline.hpp"
#include "query/tally.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

struct SetupProfile : CallSums {
  Setup setup;
  std::optional<Occupancy> occupancy;
};

/// All that is known of one kernel or work. It points into its trace.
struct Profile : CallSums {
  const read::Kernel* definition = nullptr;
  kerntap_backend backend{};
  std::optional<Spread> spread;
  /// The most time first. Those of a work are its kernels'.
  std::vector<SetupProfile> setups;
  uint64_t launches_past_limit = 0;  ///< Those of setups that are not listed.
  /// For the precision and device that took the most time.
  std::optional<Roofline> roofline;
  std::string_view roofline_device;  ///< Its name. Empty for the host.
  std::vector<const read::Kernel*> other_matches;

  [[nodiscard]] bool is_work() const { return definition->kind == KERNTAP_KIND_WORK; }
};

/// Of those that `pattern` matches: one of that very name, or else the one that took the most time.
/// `meant`, unless it is null, counts as one of that very name.
std::optional<Profile> profile_kernel(read::Trace& trace, const std::string& pattern,
                                      const read::Kernel* meant, const Peaks& given);

/// Those of all kernels and works, the most time first, with finer histograms.
std::vector<Profile> profile_kernels(read::Trace& trace, const Peaks& given);

}  // namespace kerntap::tool
