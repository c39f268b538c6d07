#include "features/show/profile.hpp"

#include <algorithm>
#include <span>

#include "hardware/host.hpp"
#include "read/process_reader.hpp"
#include "read/symbols/name_match.hpp"

namespace kerntap::tool {
namespace {

/// The rate of a shorter launch says more of the clock than of the device.
constexpr int64_t kLeastRatedNs = 2000;

std::string_view device_name(const read::Device* device) {
  return device != nullptr ? std::string_view(device->name) : "";
}

struct Tally {
  CallSums timed;
  Durations durations;

  void add(const read::Launch& launch, std::optional<int64_t> duration_ns) {
    timed.calls.add(launch.status);
    if (duration_ns) {
      durations.add(*duration_ns, launch.recursive);
    }
    if (const read::OwnedAmounts* claim = launch.claim()) {
      timed.costs.add_stated(*claim, launch.stated_ns());
    }
  }

  CallSums finish() {
    timed.time = durations.stats();
    return timed;
  }
};

/// The launches that state both flops and bytes, in one precision on one device.
struct Rated {
  Setup setup;
  const read::Process* process = nullptr;
  int64_t total_ns = 0;
  Costs costs;
};

struct Match {
  const read::Kernel* definition = nullptr;
  kerntap_backend backend{};
  Tally all;
  std::map<size_t, Tally> by_setup;
  uint64_t past_limit = 0;
  std::map<std::pair<std::string, std::string_view>, Rated> rated;

  void add_rates(const read::Launch& launch) {
    const read::OwnedAmounts* claim = launch.claim();
    const int64_t duration_ns = launch.stated_ns().value_or(0);
    if (claim == nullptr || !claim->stated.flops() || !claim->stated.bytes() || duration_ns == 0) {
      return;
    }
    Rated& own = rated[{precision_of(launch), device_name(launch.device)}];
    if (own.process == nullptr) {
      own = {.setup = Setup::of(launch), .process = launch.process};
    }
    own.total_ns = saturating_add(own.total_ns, duration_ns);
    own.costs.add_stated(*claim, duration_ns);
  }
};

class Profiler {
 public:
  Profiler(read::Trace& trace, std::string pattern, const read::Kernel* meant, const Peaks& given)
      : trace_(trace), pattern_(std::move(pattern)), meant_(meant), given_(given) {
    read::for_each_launch(trace, "reading the kernels",
                          [this](const read::Launch& launch) { add(launch); });
  }

  /// One of that very name first, and then by time.
  std::vector<Match*> ranked() {
    std::vector<Match*> matches;
    for (auto& [key, match] : matches_) {
      matches.push_back(&match);
    }
    std::ranges::stable_sort(matches, std::greater(), [this](const Match* match) {
      return std::pair(is_meant(*match->definition), match->all.durations.total_ns());
    });
    return matches;
  }

  Profile profile_of(Match& match, int most_bins) {
    Profile profile{match.all.finish(), match.definition, match.backend,
                    match.all.durations.spread(most_bins)};
    profile.launches_past_limit = match.past_limit;
    for (auto& [number, tally] : match.by_setup) {
      profile.setups.push_back({tally.finish(), setups_[number], occupancy_of(setups_[number])});
    }
    std::ranges::stable_sort(profile.setups, std::greater(), &SetupProfile::self_ns);
    set_shares(profile.setups, profile.self_ns);
    set_roofline(profile, match);
    return profile;
  }

 private:
  [[nodiscard]] bool is_meant(const read::Kernel& kernel) const {
    return kernel.name == pattern_ || kernel.symbol == pattern_ || kernel.label() == pattern_ ||
           (meant_ != nullptr && kernel.key() == meant_->key());
  }

  void add(const read::Launch& launch) {
    note_best(launch);
    Match* match =
        launch.kernel().kind == KERNTAP_KIND_KERNEL ? match_of(launch.kernel(), launch) : nullptr;
    if (match != nullptr) {
      match->all.add(launch, launch.duration_ns);
      add_to(*match, launch);
    }
    if (Match* work = launch.is_member ? match_of(*launch.work->definition, launch) : nullptr) {
      if (stands_for_call(launch)) {
        work->all.add(launch, launch.stated_ns());
      }
      add_to(*work, launch);
    }
  }

  Match* match_of(const read::Kernel& definition, const read::Launch& launch) {
    const kerntap_backend backend = launch.kernel().backend;
    const auto [known, is_new] = by_definition_.try_emplace({&definition, backend});
    if (is_new && (is_meant(definition) || read::is_named(definition, pattern_))) {
      known->second = &matches_[{definition.kind, backend, definition.key()}];
      known->second->definition = &definition;
      known->second->backend = backend;
    }
    return known->second;
  }

  void add_to(Match& match, const read::Launch& launch) {
    add_time(match.all.timed.self_ns, launch.self_ns());
    match.all.timed.costs.cover_stated(launch);
    match.add_rates(launch);
    if (const auto number = setups_.find(launch)) {
      Tally& own = match.by_setup[*number];
      own.add(launch, launch.duration_ns);
      add_time(own.timed.self_ns, launch.self_ns());
      own.timed.costs.cover_stated(launch);
    } else {
      ++match.past_limit;
    }
  }

  void note_best(const read::Launch& launch) {
    const read::Amounts& stated = launch.stated();
    if (const int64_t duration_ns = launch.stated_ns().value_or(0);
        !stated.empty() && duration_ns >= kLeastRatedNs) {
      const double per_second = 1e9 / static_cast<double>(duration_ns);
      Best& best = best_[device_name(launch.device)];
      double& flops = best.flops[precision_of(launch)];
      flops = std::max(flops, stated.flops().value_or(0) * per_second);
      best.bytes =
          std::max(best.bytes, static_cast<double>(stated.bytes().value_or(0)) * per_second);
    }
  }

  void set_roofline(Profile& profile, const Match& match) {
    const auto most = std::ranges::max_element(match.rated, {},
                                               [](const auto& one) { return one.second.total_ns; });
    if (most == match.rated.end()) {
      return;
    }
    const auto& [precision, device] = most->first;
    const Rated& rated = most->second;
    const double bytes = rated.costs.byte_rate.per_second().value_or(0);
    if (bytes == 0) {
      return;
    }
    const Peaks best = {best_[device].flops[precision], best_[device].bytes};
    profile.roofline_device = device;
    profile.roofline =
        Roofline::of(rated.costs.flop_rate.per_second().value_or(0), bytes, rated.setup, precision,
                     {given_, best, is_this_host(*rated.process)});
  }

  [[nodiscard]] bool is_this_host(const read::Process& process) const {
    const auto& manifest = trace_.manifest();
    return process.host() == host_name() &&
           (!manifest || manifest->cpu.empty() || manifest->cpu == cpu_);
  }

  /// The highest rates on a device.
  struct Best {
    std::map<std::string, double> flops;  ///< By precision.
    double bytes = 0;
  };

  const read::Trace& trace_;
  std::string pattern_;
  const read::Kernel* meant_;
  Peaks given_;
  std::string cpu_ = host_cpu();
  SetupIndex setups_;
  std::map<std::tuple<kerntap_kind, kerntap_backend, read::Kernel::Key>, Match> matches_;
  std::map<std::pair<const read::Kernel*, kerntap_backend>, Match*> by_definition_;
  std::map<std::string_view, Best> best_;
};

}  // namespace

std::optional<Profile> profile_kernel(read::Trace& trace, const std::string& pattern,
                                      const read::Kernel* meant, const Peaks& given) {
  constexpr int kMostBins = 10;
  Profiler profiler(trace, pattern, meant, given);
  const std::vector<Match*> ranked = profiler.ranked();
  if (ranked.empty()) {
    return std::nullopt;
  }
  Profile profile = profiler.profile_of(*ranked.front(), kMostBins);
  for (const Match* other : std::span(ranked).subspan(1)) {
    profile.other_matches.push_back(other->definition);
  }
  return profile;
}

std::vector<Profile> profile_kernels(read::Trace& trace, const Peaks& given) {
  constexpr int kMostBins = 48;
  Profiler profiler(trace, "*", nullptr, given);
  std::vector<Profile> profiles;
  for (Match* match : profiler.ranked()) {
    profiles.push_back(profiler.profile_of(*match, kMostBins));
  }
  return profiles;
}

}  // namespace kerntap::tool
