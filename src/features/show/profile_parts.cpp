#include "features/show/profile_parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "features/common/rate_text.hpp"
#include "features/common/shape_text.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

constexpr size_t kMaxShapes = 20;

void add_occupancy(Layout<SetupProfile>& layout) {
  const auto add = [&layout](const Table::Column& column, auto cell) {
    layout.add_unless_all(kUnknownText, column, [cell](const SetupProfile& row) {
      return row.occupancy ? cell(*row.occupancy) : kUnknownText;
    });
  };
  add({"OCCUPANCY"}, [](const auto& occupancy) { return percent_text(occupancy.share); });
  add({"BLOCKS/SM", false, 6}, [](const auto& occupancy) { return count_text(occupancy.blocks); });
  add({"WAVES"}, [](const auto& occupancy) {
    return occupancy.waves < 0.005 ? "<0.01" : fmt::format("{:.2f}", occupancy.waves);
  });
  add({"LIMITED BY", true}, limits_text);
}

}  // namespace

std::string profile_headline(const Profile& profile) {
  std::set<std::string> places;
  for (const SetupProfile& row : profile.setups) {
    places.insert(row.setup.device != nullptr ? row.setup.device->name
                                              : std::string(row.setup.library));
  }
  places.erase("");
  const char* preposition = profile.backend == KERNTAP_BACKEND_CPU ? " in " : " on ";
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

Labelled resource_lines(const Profile& profile) {
  Labelled lines;
  const auto add = [&](std::string_view label, std::optional<uint64_t> Resources::* which,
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
  if (profile.backend == KERNTAP_BACKEND_OPENCL && !profile.setups.empty()) {
    const std::vector<uint64_t>& required = profile.setups.front().setup.resources.required_group;
    add("maximum group size", &Resources::max_group_size, "");
    lines.emplace_back("required group size", required.empty() ? "none" : extents_text(required));
    add("preferred multiple", &Resources::preferred_multiple, "");
    add("local memory", &Resources::shared_bytes, " bytes a group");
    add("private memory", &Resources::private_bytes, " bytes a work-item");
  } else {
    add("registers", &Resources::registers, " a thread");
    add("shared memory", &Resources::shared_bytes, " bytes a block");
    add("  of it dynamic", &Resources::dynamic_shared_bytes, " bytes");
    add("local memory", &Resources::private_bytes, " bytes a thread");
  }
  return lines;
}

Listing setup_table(const Profile& profile, size_t width, KernelNames& names,
                    size_t member_columns) {
  Layout<SetupProfile> layout(profile.setups, kMaxShapes);
  const auto add_if_varied = [&layout](const Table::Column& column, auto cell) {
    layout.add_unless_all(cell(layout.rows().front()), column, cell);
  };
  const auto number = [](std::optional<uint64_t> value) {
    return value ? count_text(*value) : kUnknownText;
  };
  layout.add({"CALLS"}, [](const SetupProfile& row) { return count_text(row.calls.all); });
  layout.add({"SHARE", false, 4}, [](const SetupProfile& row) { return percent_text(row.share); });
  layout.add({"MEDIAN"}, [](const SetupProfile& row) {
    return row.time ? duration_text(row.time->median_ns) : kUnknownText;
  });
  layout.add({"P95", false, 7}, [](const SetupProfile& row) {
    return row.time ? duration_text(row.time->p95_ns) : kUnknownText;
  });
  layout.add_unless_all(kUnknownText, {"FLOP/S", false, 3}, [](const SetupProfile& row) {
    return covered_rate_text(row.costs.flop_rate, flop_rate_text);
  });
  if (std::ranges::any_of(layout.rows(), [](const SetupProfile& row) {
        return is_partial(row.costs.flop_rate.coverage());
      })) {
    layout.set_note(kPartialRateNote);
  }
  add_if_varied({"REGISTERS", false, 5}, [number](const SetupProfile& row) {
    return number(row.setup.resources.registers);
  });
  add_if_varied(
      {profile.backend == KERNTAP_BACKEND_OPENCL ? "LOCAL" : "SHARED", false, 2},
      [number](const SetupProfile& row) { return number(row.setup.resources.shared_bytes); });
  add_occupancy(layout);
  const auto or_dash = [](const std::string& text) { return text.empty() ? kUnknownText : text; };
  layout.add_unless_all(
      kUnknownText, {"GEOMETRY", true, profile.is_work() ? 2 : 0}, [&](const SetupProfile& row) {
        return or_dash(
            geometry_text(row.setup.geometry.grid, row.setup.geometry.block, profile.backend));
      });
  layout.add_unless_all(kUnknownText, {"SIZES", true}, [&](const SetupProfile& row) {
    return or_dash(sizes_text(row.setup.sizes));
  });
  if (profile.is_work()) {
    layout.add({"KERNEL", true}, [&](const SetupProfile& row) {
      return names.of(*row.setup.kernel, member_columns);
    });
  }
  Listing listing = layout.listing(width, "`kerntap show --format csv`");
  listing.whole_labels = true;
  return listing;
}

std::string past_limit_text(const Profile& profile) {
  return profile.launches_past_limit == 0
             ? ""
             : fmt::format("{} in none of these, since at most {} shapes are told apart.",
                           counted(profile.launches_past_limit, "launch is", "launches are"),
                           count_text(SetupIndex::kMaxSetups));
}

std::string quantiles_text(const Spread& spread, const DurationStats& time) {
  return fmt::format("min {}, p25 {}, median {}, p75 {}, p95 {}, max {}",
                     duration_text(spread.min_ns), duration_text(spread.p25_ns),
                     duration_text(time.median_ns), duration_text(spread.p75_ns),
                     duration_text(time.p95_ns), duration_text(time.max_ns));
}

Labelled roofline_lines(const Roofline& line) {
  Labelled lines;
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

std::string limits_text(const Occupancy& occupancy) {
  std::string text;
  for (const auto limit : occupancy.limits) {
    text.append(text.empty() ? "" : ", ").append(Occupancy::kLimitNames.at(limit));
  }
  std::ranges::replace(text, '_', ' ');
  return text;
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
                 ? "measured now on all of this host's cores, updating an array beyond the caches"
                 : fmt::format(
                       "for {}, measured now on all of this host's cores with their widest vectors",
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
