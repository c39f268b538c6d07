// The sentences and labelled lines that describe a profile.
#include <fmt/format.h>

#include <set>

#include "features/common/shape_text.hpp"
#include "features/show/show.hpp"
#include "output/text.hpp"

namespace kerntap::tool {

std::string profile_headline(const Profile& profile) {
  std::set<std::string> places;
  for (const SetupProfile& row : profile.setups) {
    places.insert(row.setup.device != nullptr ? row.setup.device->name
                                              : std::string(row.setup.library));
  }
  places.erase("");
  const char* preposition = traits_of(profile.backend).is_host ? " in " : " on ";
  std::string text = fmt::format(
      "{} {}{}{}: {}, {}", read::name_of(profile.backend), profile.is_work() ? "work" : "kernel",
      places.empty() ? "" : preposition, fmt::join(places, " and "),
      counted(profile.calls.all, "call", "calls"),
      duration_text(profile.time ? std::optional(profile.time->total_ns) : std::nullopt));
  for (const auto& [count, what] : {std::pair(profile.calls.failed, "failed"),
                                    {profile.calls.unknown, "with no known outcome"}}) {
    text += count > 0 ? fmt::format(", {} {}", count_text(count), what) : "";
  }
  return printable(text);
}

LabelledLines resource_lines(const Profile& profile) {
  LabelledLines lines;
  const auto add = [&](const std::string& label, std::optional<uint64_t> Resources::* which,
                       std::string_view unit) {
    std::set<uint64_t> values;
    for (const SetupProfile& row : profile.setups) {
      if (const std::optional<uint64_t>& value = row.setup.resources.*which) {
        values.insert(*value);
      }
    }
    if (!values.empty()) {
      lines.emplace_back(
          label, fmt::format("{}{}{}", count_text(*values.begin()),
                             values.size() > 1 ? " to " + count_text(*values.rbegin()) : "", unit));
    }
  };
  const BackendTraits& traits = traits_of(profile.backend);
  if (traits.states_group_limits && !profile.setups.empty()) {
    const std::vector<uint64_t>& required = profile.setups.front().setup.resources.required_group;
    add("maximum group size", &Resources::max_group_size, "");
    lines.emplace_back("required group size", required.empty() ? "none" : extents_text(required));
    add("preferred multiple", &Resources::preferred_multiple, "");
  }
  add("registers", &Resources::registers, fmt::format(" a {}", traits.thread));
  add(fmt::format("{} memory", traits.group_memory), &Resources::shared_bytes,
      fmt::format(" bytes a {}", traits.group));
  add("  of it dynamic", &Resources::dynamic_shared_bytes, " bytes");
  add(fmt::format("{} memory", traits.thread_memory), &Resources::private_bytes,
      fmt::format(" bytes a {}", traits.thread));
  return lines;
}

std::string past_limit_text(const Profile& profile) {
  return profile.launches_past_limit == 0
             ? ""
             : fmt::format(
                   "{} in none of these rows, which are only the shapes with the most time.",
                   counted(profile.launches_past_limit, "launch is", "launches are"));
}

std::string quantiles_text(const Spread& spread, const DurationStats& time) {
  return fmt::format("min {}, p25 {}, median {}, p75 {}, p95 {}, max {}",
                     duration_text(spread.min_ns), duration_text(spread.p25_ns),
                     duration_text(time.median_ns), duration_text(spread.p75_ns),
                     duration_text(time.p95_ns), duration_text(time.max_ns));
}

LabelledLines roofline_lines(const Roofline& line) {
  LabelledLines lines;
  lines.emplace_back("achieved", fmt::format("{} and {}, at {:.3g} flop a byte",
                                             flop_rate_text(line.flops_per_second),
                                             rate_text(line.bytes_per_second), line.intensity()));
  lines.emplace_back("compute ceiling", flop_rate_text(line.compute.per_second) + ", " +
                                            source_text(line.compute, false));
  lines.emplace_back("memory ceiling",
                     rate_text(line.memory.per_second) + ", " + source_text(line.memory, true));
  const char* excess = line.is_memory_bound()
                           ? "; its data stays in a cache, or the ceiling is too low"
                           : "; it uses faster units than those, or the ceiling is too low";
  lines.emplace_back(
      line.is_memory_bound() ? "bound by memory" : "bound by compute",
      fmt::format("it reaches {} of that ceiling{}. The ceilings meet at {:.3g} flop a byte.",
                  percent_text(line.share()), line.share() > 1 ? excess : "", line.ridge()));
  return lines;
}

std::string source_text(const Ceiling& ceiling, bool is_memory) {
  using Source = Ceiling::Source;
  const char* flag = is_memory ? "--peak-bandwidth" : "--peak-flops";
  const std::string precision = printable(ceiling.precision);
  switch (ceiling.source) {
    case Source::kGiven:
      return fmt::format("from {}", flag);
    case Source::kDeviceLimits:
      return is_memory ? "from the memory clock and bus width that the driver states"
                       : fmt::format(
                             "for {} without tensor cores, from the multiprocessors and clock that "
                             "the driver states",
                             precision);
    case Source::kTensorCores:
      return fmt::format(
          "for dense {} on tensor cores, from the multiprocessors and clock that the driver states",
          precision);
    case Source::kHostBenchmark:
      return is_memory
                 ? "measured now on all the cores it may use, updating an array beyond the caches"
                 : fmt::format(
                       "for {}, measured now on all the cores it may use with their widest vectors",
                       precision);
    case Source::kBestInTrace:
      break;
  }
  std::string text = "the best of any launch on that device in this trace";
  if (const double passed = ceiling.exceeded_per_second; passed > 0) {
    text += fmt::format(", because this one is above the expected {}, as when {}",
                        is_memory ? rate_text(passed) : flop_rate_text(passed),
                        is_memory ? "data stays in a cache" : "faster units are used");
  }
  return fmt::format("{}; give the true one with {}", text, flag);
}

}  // namespace kerntap::tool
