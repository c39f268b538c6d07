// `show` for a terminal.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "render/layout.hpp"
#include "render/profile.hpp"
#include "render/shape_text.hpp"
#include "render/short_names.hpp"
#include "render/text.hpp"

namespace kerntap::render {
namespace {

using analysis::Profile;
using analysis::Resources;
using analysis::SetupProfile;

constexpr size_t kMaxShapes = 20;
constexpr size_t kMaxOthers = 5;
constexpr size_t kMemberColumns = 28;
constexpr uint64_t kBarColumns = 40;

/// A section's lines, each a label and its text.
class Section {
 public:
  Section(std::string title, size_t width) : out_('\n' + std::move(title) + '\n'), width_(width) {}

  void add(std::string_view label, std::string_view text) {
    constexpr size_t kIndent = 28;
    std::string lines = wrap(text, std::max(width_, 2 * kIndent) - kIndent);
    for (size_t at = lines.find('\n'); at + 1 < lines.size(); at = lines.find('\n', at + 1)) {
      lines.insert(at + 1, kIndent - 2, ' ');
    }
    out_ += fmt::format("  {:{}}{}", label, kIndent - 2, lines);
    is_empty_ = false;
  }

  [[nodiscard]] std::string text() const { return is_empty_ ? "" : out_; }

 private:
  std::string out_;
  size_t width_;
  bool is_empty_ = true;
};

std::string headline(const Profile& profile, const Style& style) {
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
  return printable(long_name(*profile.definition, style.names)) + '\n' +
         wrap(printable(text), style.width);
}

std::string resources_section(const Profile& profile, size_t width) {
  Section section("Resources", width);
  const auto add = [&](std::string_view label, std::optional<uint64_t> Resources::* which,
                       std::string_view unit) {
    std::set<uint64_t> values;
    for (const SetupProfile& row : profile.setups) {
      if (const std::optional<uint64_t>& value = row.setup.resources.*which) {
        values.insert(*value);
      }
    }
    if (!values.empty()) {
      section.add(
          label, fmt::format("{}{}{}", count_text(*values.begin()),
                             values.size() > 1 ? " to " + count_text(*values.rbegin()) : "", unit));
    }
  };
  if (profile.backend == KERNTAP_BACKEND_OPENCL && !profile.setups.empty()) {
    const std::vector<uint64_t>& required = profile.setups.front().setup.resources.required_group;
    add("maximum group size", &Resources::max_group_size, "");
    section.add("required group size", required.empty() ? "none" : extents_text(required));
    add("preferred multiple", &Resources::preferred_multiple, "");
    add("local memory", &Resources::shared_bytes, " bytes a group");
    add("private memory", &Resources::private_bytes, " bytes a work-item");
  } else {
    add("registers", &Resources::registers, " a thread");
    add("shared memory", &Resources::shared_bytes, " bytes a block");
    add("  of it dynamic", &Resources::dynamic_shared_bytes, " bytes");
    add("local memory", &Resources::private_bytes, " bytes a thread");
  }
  return section.text();
}

std::string times_section(const Profile& profile, size_t width) {
  if (!profile.spread || !profile.time) {
    return "";
  }
  const analysis::Spread& spread = *profile.spread;
  std::string out =
      "\nTimes\n  " +
      wrap(fmt::format("min {}, p25 {}, median {}, p75 {}, p95 {}, max {}",
                       duration_text(spread.min_ns), duration_text(spread.p25_ns),
                       duration_text(profile.time->median_ns), duration_text(spread.p75_ns),
                       duration_text(profile.time->p95_ns), duration_text(profile.time->max_ns)),
           width);
  const uint64_t most = std::ranges::max(spread.bins, {}, &analysis::Spread::Bin::count).count;
  for (size_t index = 0; spread.bins.size() > 1 && index < spread.bins.size(); ++index) {
    const auto [from_ns, count] = spread.bins[index];
    const uint64_t room = std::min<uint64_t>(kBarColumns, width / 3);
    out += fmt::format("  from {:>7} {:>10}{}{}\n", duration_text(from_ns), count_text(count),
                       count > 0 ? "  " : "", std::string(((count * room) + most - 1) / most, '#'));
  }
  return out;
}

void add_occupancy(Layout<SetupProfile>& layout) {
  const auto add = [&layout](const Table::Column& column, auto cell) {
    layout.add_unless_all(kUnknown, column, [cell](const SetupProfile& row) {
      return row.occupancy ? cell(*row.occupancy) : kUnknown;
    });
  };
  add({"OCCUPANCY"}, [](const auto& occupancy) { return percent_text(occupancy.share); });
  add({"BLOCKS/SM", false, 6}, [](const auto& occupancy) { return count_text(occupancy.blocks); });
  add({"WAVES"}, [](const auto& occupancy) {
    return occupancy.waves < 0.005 ? "<0.01" : fmt::format("{:.2f}", occupancy.waves);
  });
  add({"LIMITED BY", true}, limits_text);
}

std::string shapes_section(const Profile& profile, const Style& style) {
  Layout<SetupProfile> layout(profile.setups, kMaxShapes);
  const auto add_if_varied = [&layout](const Table::Column& column, auto cell) {
    layout.add_unless_all(cell(layout.rows().front()), column, cell);
  };
  const auto number = [](std::optional<uint64_t> value) {
    return value ? count_text(*value) : kUnknown;
  };
  layout.add({"CALLS"}, [](const SetupProfile& row) { return count_text(row.calls.all); });
  layout.add({"SHARE", false, 4}, [](const SetupProfile& row) { return percent_text(row.share); });
  layout.add({"MEDIAN"}, [](const SetupProfile& row) {
    return row.time ? duration_text(row.time->median_ns) : kUnknown;
  });
  layout.add({"P95", false, 7}, [](const SetupProfile& row) {
    return row.time ? duration_text(row.time->p95_ns) : kUnknown;
  });
  layout.add_unless_all(kUnknown, {"FLOP/S", false, 3}, [](const SetupProfile& row) {
    return flop_rate_text(row.costs.flop_rate.per_second());
  });
  add_if_varied({"REGISTERS", false, 5}, [number](const SetupProfile& row) {
    return number(row.setup.resources.registers);
  });
  add_if_varied(
      {profile.backend == KERNTAP_BACKEND_OPENCL ? "LOCAL" : "SHARED", false, 2},
      [number](const SetupProfile& row) { return number(row.setup.resources.shared_bytes); });
  add_occupancy(layout);
  const auto or_dash = [](const std::string& text) { return text.empty() ? kUnknown : text; };
  layout.add_unless_all(
      kUnknown, {"GEOMETRY", true, profile.is_work() ? 2 : 0}, [&](const SetupProfile& row) {
        return or_dash(
            geometry_text(row.setup.geometry.grid, row.setup.geometry.block, profile.backend));
      });
  layout.add_unless_all(kUnknown, {"SIZES", true}, [&](const SetupProfile& row) {
    return or_dash(sizes_text(row.setup.sizes));
  });
  if (profile.is_work()) {
    layout.add({"KERNEL", true}, [&style](const SetupProfile& row) {
      return table_names(std::array{row.setup.kernel}, style.names, kMemberColumns).front();
    });
  }
  std::string out =
      '\n' + layout.table(style.width).render(true) + layout.footer(style.width, "--format csv");
  if (profile.launches_past_limit > 0) {
    out += wrap(fmt::format("{} in none of these, since at most {} shapes are told apart.",
                            counted(profile.launches_past_limit, "launch is", "launches are"),
                            count_text(analysis::SetupIndex::kMaxSetups)),
                style.width);
  }
  return out;
}

std::string roofline_section(const Profile& profile, size_t width) {
  if (!profile.roofline) {
    return '\n' + wrap(
                      "No roofline: it needs the flops and bytes that a DeviceWork or CpuLaunch "
                      "mark states.",
                      width);
  }
  const analysis::Roofline& line = *profile.roofline;
  Section section("Roofline", width);
  section.add("achieved",
              fmt::format("{} and {}, at {:.3g} flop a byte", flop_rate_text(line.flops_per_second),
                          rate_text(line.bytes_per_second), line.intensity()));
  section.add("compute ceiling",
              flop_rate_text(line.compute.per_second) + ", " + source_text(line.compute, false));
  section.add("memory ceiling",
              rate_text(line.memory.per_second) + ", " + source_text(line.memory, true));
  const char* excess = line.is_memory_bound()
                           ? "; its data stays in a cache, or the ceiling is too low"
                           : "; it uses faster units than those, or the ceiling is too low";
  section.add(
      line.is_memory_bound() ? "bound by memory" : "bound by compute",
      fmt::format("it reaches {} of that ceiling{}. The ceilings meet at {:.3g} flop a byte.",
                  percent_text(line.share()), line.share() > 1 ? excess : "", line.ridge()));
  return section.text();
}

std::string others_section(const Profile& profile, const Style& style) {
  const auto others =
      std::span(profile.other_matches).first(std::min(kMaxOthers, profile.other_matches.size()));
  std::string out = others.empty() ? "" : "\nThe name also matches:\n";
  for (const read::Kernel* other : others) {
    out += fmt::format(
        "  {} {}\n", other->kind == KERNTAP_KIND_WORK ? "work" : read::name_of(other->backend),
        printable(other->name == profile.definition->name ? other->symbol
                                                          : long_name(*other, style.names)));
  }
  if (const size_t more = profile.other_matches.size() - others.size(); more > 0) {
    out += fmt::format("  … and {} more\n", count_text(more));
  }
  return out;
}

}  // namespace

std::string limits_text(const analysis::Occupancy& occupancy) {
  std::string text;
  for (const auto limit : occupancy.limits) {
    text.append(text.empty() ? "" : ", ").append(analysis::Occupancy::kLimitNames.at(limit));
  }
  std::ranges::replace(text, '_', ' ');
  return text;
}

std::string source_text(const analysis::Ceiling& ceiling, bool is_memory) {
  using Source = analysis::Ceiling::Source;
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
  return fmt::format(
      "the best of any launch on that device in this trace; give the true one with {}", flag);
}

std::string profile_table(const Profile& profile, const Style& style) {
  return headline(profile, style) + resources_section(profile, style.width) +
         times_section(profile, style.width) +
         (profile.setups.empty() ? "" : shapes_section(profile, style)) +
         roofline_section(profile, style.width) + others_section(profile, style);
}

}  // namespace kerntap::render
