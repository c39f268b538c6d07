// The collector that makes profiles. See query/scan.hpp.
//
// A launch adds to the sums of its kernel, of its work and of its setup, and to the best rates of
// its device. Finding those takes its decoded facts and its names, but launches with the same
// fingerprint all go to the same places. So they are first added up by fingerprint, in a route, and
// only each route's sums are taken to those places.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "features/show/profile.hpp"
#include "query/group_by.hpp"
#include "read/parts/part.hpp"
#include "read/support/hashing.hpp"

namespace kerntap::tool {

/// The kernels and works that the user asked for.
struct KernelChoice {
  std::string pattern = "*";
  /// The kernel whose name a table shortens to `pattern`, or null.
  const read::Kernel* shortened = nullptr;

  [[nodiscard]] bool names_exactly(const read::Kernel& kernel) const;
  [[nodiscard]] bool matches(const read::Kernel& kernel) const;
};

/// The running sums of a Profiler.
namespace profiling {

/// A precision, and the name of a device.
using RateKey = std::pair<std::string, std::string_view>;

/// The calls of one RateKey that state both flops and bytes.
struct RatedCalls {
  // Where the first one ran.
  const read::Device* device = nullptr;
  const read::Process* process = nullptr;
  int64_t total_ns = 0;
  Rate flops;
  Rate bytes;

  void add(const RatedCalls& later);
};

struct SetupTally : CallTally {
  Setup setup;

  void add(SetupTally&& later);
};

/// The sums of a kernel or work that was chosen.
struct Match : CallTally {
  const read::Kernel* definition = nullptr;
  kerntap_backend backend{};
  uint64_t launches = 0;  ///< For a work, those of its kernels.
  std::map<RateKey, RatedCalls> rated;
  // The profiler sets these two at the end.
  std::vector<SetupTally*> setups;
  Origins origins;

  void add(const Match& later);
};

/// The sums of the launches with one fingerprint, and where they belong.
struct Route : SetupTally {
  RateKey rate_key;
  Peaks best;
  RatedCalls rated;
  // Each of these two is missing unless it was chosen. If both are, it has no setup and no sums.
  std::optional<read::ByHash> kernel;
  std::optional<read::ByHash> work;
  bool is_known = false;

  void add_rates(const read::Launch& launch);
};

}  // namespace profiling

class Profiler {
 public:
  /// Past `most_rows` setups it keeps those with the most time, and the kernels' own totals stay
  /// exact. It keeps as many kernels.
  explicit Profiler(size_t most_rows = kMostGroupedRows, KernelChoice choice = {},
                    bool has_origins = false)
      : most_rows_(most_rows), choice_(std::move(choice)), origins_(has_origins) {}

  [[nodiscard]] Profiler fork(const read::Part& /*part*/) const {
    return Profiler(most_rows_, choice_, origins_.is_on());
  }
  void add(const read::Launch& launch);
  void end_part() {
    file_routes();
    origins_.end_part();
  }
  void merge(Profiler&& later);

  // A roofline needs the device's peak rates. If the kernel ran on this host's CPU and the user has
  // not `given` them, the next two functions measure them with a short benchmark.

  /// The profile that `show` prints. If several kernels match, it prefers one that has exactly the
  /// chosen name, and then the one that took the most time. Nothing if no kernel matches.
  std::optional<Profile> leading_profile(const read::Trace& trace, const Peaks& given);

  /// The profiles of all matches, the one with the most time first, with finer histograms.
  std::vector<Profile> all_profiles(const read::Trace& trace, const Peaks& given);

 private:
  using Match = profiling::Match;
  using RateKey = profiling::RateKey;
  using Route = profiling::Route;
  using SetupTally = profiling::SetupTally;

  Route& route_of(const read::Launch& launch);
  Match& match_for(read::ByHash key, const read::Kernel& definition, const Route& route);
  void file_routes();
  std::vector<Match*> ranked();
  Profile profile_of(Match& match, int most_bins, const read::Trace& trace, const Peaks& given);
  [[nodiscard]] Peaks best_rates(const RateKey& key) const;

  size_t most_rows_;
  KernelChoice choice_;
  OriginTally origins_;                  ///< By the keys of `matches_`.
  GroupBy<read::ByHash, Route> routes_;  ///< By fingerprint.
  GroupBy<read::ByHash, Match> matches_{most_rows_};
  GroupBy<read::ByHash, SetupTally> setups_{most_rows_};
  std::map<RateKey, Peaks> best_;  ///< The highest rates of any launch, chosen or not.
};

}  // namespace kerntap::tool
