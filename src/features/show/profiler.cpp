#include "features/show/profiler.hpp"

#include <algorithm>
#include <span>
#include <tuple>
#include <unordered_map>

#include "query/dimensions.hpp"
#include "read/support/this_host.hpp"
#include "read/symbols/name_match.hpp"

namespace kerntap::tool {
namespace {

/// The rate of a shorter launch says more about the clock than about the device.
constexpr int64_t kLeastRatedNs = 2000;

constexpr size_t kMostRoutes = 2048;

void raise(Peaks& best, const Peaks& other) {
  best.flops_per_second = std::max(best.flops_per_second, other.flops_per_second);
  best.bytes_per_second = std::max(best.bytes_per_second, other.bytes_per_second);
}

read::ByHash key_of(const read::Kernel& definition, kerntap_backend backend) {
  return {read::mix_all(definition.kind, uint64_t{backend}, definition.key().first,
                        definition.variant)};
}

bool ran_on_this_host(const read::Process& process, const read::Trace& trace) {
  static const std::string cpu = read::this_host_cpu();
  const auto& manifest = trace.manifest();
  return process.host() == read::this_host_name() &&
         (!manifest || manifest->cpu.empty() || manifest->cpu == cpu);
}

}  // namespace

bool KernelChoice::names_exactly(const read::Kernel& kernel) const {
  return kernel.name == pattern || kernel.symbol == pattern ||
         (!kernel.variant.empty() && kernel.label() == pattern) ||
         (shortened != nullptr && kernel.key() == shortened->key());
}

bool KernelChoice::matches(const read::Kernel& kernel) const {
  return pattern == "*" || names_exactly(kernel) || read::is_named(kernel, pattern);
}

void profiling::SetupTally::add(SetupTally&& later) {
  if (setup.kernel == nullptr) {
    *this = std::move(later);
  } else {
    CallTally::add(later);
  }
}

void profiling::RatedCalls::add(const RatedCalls& later) {
  if (process == nullptr) {
    device = later.device;
    process = later.process;
  }
  total_ns = saturating_add(total_ns, later.total_ns);
  flops.add(later.flops);
  bytes.add(later.bytes);
}

void profiling::Match::add(const Match& later) {
  CallTally::add(later);
  definition = later.definition;
  backend = later.backend;
  launches += later.launches;
  for (const auto& [key, more] : later.rated) {
    rated[key].add(more);
  }
}

[[gnu::flatten]] void profiling::Route::add_rates(const read::Launch& launch) {
  const read::Amounts& stated = launch.stated();
  const int64_t duration_ns = launch.stated_ns().value_or(0);
  if (duration_ns >= kLeastRatedNs) {
    const double per_second = 1e9 / static_cast<double>(duration_ns);
    raise(best, {stated.flops().value_or(0) * per_second,
                 static_cast<double>(stated.bytes().value_or(0)) * per_second});
  }
  if (duration_ns != 0 && stated.bytes() && stated.flops() && launch.claim() != nullptr) {
    RatedCalls call{launch.device, launch.process, duration_ns};
    call.flops.add(stated.flops(), duration_ns);
    call.bytes.add(stated.bytes(), duration_ns);
    rated.add(call);
  }
}

void Profiler::add(const read::Launch& launch) {
  Route& route = route_of(launch);
  if (!launch.stated().empty()) {
    route.add_rates(launch);
  }
  if (route.kernel || route.work) {
    route.CallTally::add(launch);
  }
  if (origins_.is_on()) {
    for (const std::optional<read::ByHash>& owner : {route.kernel, route.work}) {
      if (owner) {
        origins_.add(owner->value, launch, launch.self_ns().value_or(0));
      }
    }
  }
  // A work's calls and times are not the sums of its members', so they bypass the route.
  if (route.work) {
    Match& match = match_for(*route.work, *launch.work->definition, route);
    match.add_own_time(launch);
    if (stands_for_call(launch)) {
      match.add_call(launch, launch.stated_ns(), launch.recursive);
    }
  }
}

Profiler::Route& Profiler::route_of(const read::Launch& launch) {
  if (routes_.rows().size() == kMostRoutes) {
    file_routes();
  }
  Route& route = routes_[read::ByHash{setup_fingerprint(launch)}];
  if (std::exchange(route.is_known, true)) {
    return route;
  }
  const read::Kernel& kernel = launch.kernel();
  route.rate_key = {precision_of(launch),
                    launch.device != nullptr ? std::string_view(launch.device->name) : ""};
  if (kernel.kind == KERNTAP_KIND_KERNEL && choice_.matches(kernel)) {
    route.kernel = key_of(kernel, kernel.backend);
  }
  if (launch.is_member && choice_.matches(*launch.work->definition)) {
    route.work = key_of(*launch.work->definition, kernel.backend);
  }
  if (route.kernel || route.work) {
    route.setup = Setup::of(launch);
  }
  return route;
}

Profiler::Match& Profiler::match_for(read::ByHash key, const read::Kernel& definition,
                                     const Route& route) {
  Match& match = matches_[key];
  match.definition = &definition;
  match.backend = route.setup.kernel->backend;
  return match;
}

void Profiler::file_routes() {
  for (auto& row : routes_.rows()) {
    Route& route = row.sums;
    const auto add_launches = [&](read::ByHash key, const read::Kernel& definition) -> Match& {
      Match& match = match_for(key, definition, route);
      match.launches += route.calls.all;
      if (route.rated.process != nullptr) {
        match.rated[route.rate_key].add(route.rated);
      }
      return match;
    };
    raise(best_[route.rate_key], route.best);
    if (route.work) {
      add_launches(*route.work, *route.setup.work);
    }
    if (route.kernel) {
      add_launches(*route.kernel, *route.setup.kernel).CallTally::add(route);
    }
    if (route.kernel || route.work) {
      const read::ByHash key{route.setup.hash()};
      setups_[key].add(std::move(route));
    }
  }
  routes_ = GroupBy<read::ByHash, Route>();
}

void Profiler::merge(Profiler&& later) {
  origins_.merge(std::move(later.origins_));
  matches_.merge(std::move(later.matches_));
  setups_.merge(std::move(later.setups_));
  for (const auto& [key, peaks] : later.best_) {
    raise(best_[key], peaks);
  }
}

std::vector<Profiler::Match*> Profiler::ranked() {
  file_routes();
  std::unordered_map<uint64_t, std::vector<SetupTally*>> setups_by_owner;
  for (auto& row : setups_.rows()) {
    const Setup& setup = row.sums.setup;
    for (const read::Kernel* owner : {setup.kernel, setup.work}) {
      if (owner != nullptr) {
        setups_by_owner[key_of(*owner, setup.kernel->backend).value].push_back(&row.sums);
      }
    }
  }
  const OriginIndex origins = origins_.finish();
  std::vector<Match*> matches;
  for (auto& row : matches_.rows()) {
    row.sums.origins = origins[row.key.value];
    row.sums.setups = std::move(setups_by_owner[row.key.value]);
    matches.push_back(&row.sums);
  }
  std::ranges::sort(matches, {}, [this](const Match* match) {
    const read::Kernel& definition = *match->definition;
    return std::tuple(!choice_.names_exactly(definition), -match->durations.total_ns(),
                      definition.kind, match->backend, definition.key());
  });
  return matches;
}

/// A device's arithmetic depends on the precision, but its memory does not.
Peaks Profiler::best_rates(const RateKey& key) const {
  Peaks best;
  for (const auto& [other, peaks] : best_) {
    if (other.second == key.second) {
      raise(best, {other == key ? peaks.flops_per_second : std::nullopt, peaks.bytes_per_second});
    }
  }
  return best;
}

Profile Profiler::profile_of(Match& match, int most_bins, const read::Trace& trace,
                             const Peaks& given) {
  Profile profile{match.finish(), match.definition, match.backend,
                  match.durations.spread(most_bins)};
  profile.origins = std::move(match.origins);
  profile.is_among_too_many = matches_.others().has_value();
  profile.launches_past_limit = match.launches;
  profile.setups.reserve(match.setups.size());
  for (SetupTally* tally : match.setups) {
    profile.setups.push_back({tally->finish(), tally->setup, occupancy_of(tally->setup)});
    profile.launches_past_limit -= std::min(profile.launches_past_limit, tally->calls.all);
  }
  std::ranges::stable_sort(profile.setups, std::greater(), &SetupProfile::self_ns);
  set_shares(profile.setups, profile.self_ns);

  if (match.rated.empty()) {
    return profile;
  }
  const auto& [key, rated] = *std::ranges::max_element(
      match.rated, {}, [](const auto& entry) { return entry.second.total_ns; });
  if (const double bytes = rated.bytes.per_second().value_or(0); bytes != 0) {
    const Machine machine{.device = rated.device,
                          .is_this_host = runs_on_host(match.backend, rated.device) &&
                                          ran_on_this_host(*rated.process, trace),
                          .given = given,
                          .best_in_trace = best_rates(key)};
    profile.roofline =
        Roofline::of(rated.flops.per_second().value_or(0), bytes, key.first, machine);
    profile.roofline_device = key.second;
  }
  return profile;
}

std::optional<Profile> Profiler::leading_profile(const read::Trace& trace, const Peaks& given) {
  constexpr int kMostBins = 10;
  const std::vector<Match*> matches = ranked();
  if (matches.empty()) {
    return std::nullopt;
  }
  Profile profile = profile_of(*matches.front(), kMostBins, trace, given);
  for (const Match* other : std::span(matches).subspan(1)) {
    profile.other_matches.push_back(other->definition);
  }
  return profile;
}

std::vector<Profile> Profiler::all_profiles(const read::Trace& trace, const Peaks& given) {
  constexpr int kMostBins = 48;
  std::vector<Profile> profiles;
  for (Match* match : ranked()) {
    profiles.push_back(profile_of(*match, kMostBins, trace, given));
  }
  return profiles;
}

}  // namespace kerntap::tool
