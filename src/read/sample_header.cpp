#include "read/sample_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "read/folded.hpp"
#include "read/typed_number.hpp"

namespace kerntap::read {
namespace {

constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>({{"s", 1},
                                                                            {"sec", 1},
                                                                            {"second", 1},
                                                                            {"ms", 1e-3},
                                                                            {"msec", 1e-3},
                                                                            {"millisecond", 1e-3},
                                                                            {"us", 1e-6},
                                                                            {"\u00b5s", 1e-6},
                                                                            {"\u03bcs", 1e-6},
                                                                            {"usec", 1e-6},
                                                                            {"microsecond", 1e-6},
                                                                            {"ns", 1e-9},
                                                                            {"nsec", 1e-9},
                                                                            {"nanosecond", 1e-9}});

constexpr std::string_view kAroundUnit = " \n_-/,([])";

/// What follows `word` in "time (ms)", "time_ms" or "time in ms". Nothing for another column.
std::optional<std::string_view> unit_after(std::string_view word, std::string_view name) {
  if (!name.starts_with(word) ||
      (name != word && kAroundUnit.find(name[word.size()]) == std::string_view::npos)) {
    return std::nullopt;
  }
  name.remove_prefix(std::min(name.find_first_not_of(kAroundUnit, word.size()), name.size()));
  name.remove_prefix(name.starts_with("in ") ? 3 : 0);
  return name.substr(0, name.find_last_not_of(kAroundUnit) + 1);
}

/// A column whose name says that it may hold the time.
struct TimeColumn {
  /// The best first. Only the best that a header has counts.
  enum Claim : uint8_t { kNamedTime, kNamedOtherwise, kInUnknownUnit, kBareUnit };

  Claim claim;
  size_t place;
  double unit_seconds = 1;
  bool has_unit = true;

  static std::optional<TimeColumn> of(std::string_view name, size_t place) {
    for (const std::string_view word :
         {"time", "duration", "elapsed time", "elapsed_time", "elapsed", "runtime"}) {
      if (const auto unit = unit_after(word, name)) {
        const auto seconds = unit->empty() ? 1.0 : seconds_in(*unit);
        return seconds ? TimeColumn{word == "time" ? kNamedTime : kNamedOtherwise, place, *seconds,
                                    !unit->empty()}
                       : TimeColumn{kInUnknownUnit, place};
      }
    }
    // A lone s is as likely to be a size.
    const auto seconds = name != "s" ? seconds_in(name) : std::nullopt;
    return seconds ? std::optional(TimeColumn{kBareUnit, place, *seconds}) : std::nullopt;
  }
};

void choose_time(SampleHeader& header, std::vector<TimeColumn> times,
                 std::span<const std::string> cells) {
  std::ranges::stable_sort(times, {}, &TimeColumn::claim);
  const TimeColumn& best = times.front();
  header.places[SampleHeader::kTime] = best.place;
  header.unit_seconds = best.unit_seconds;
  const auto doubt = [&](const TimeColumn& other) {
    return fmt::format("both '{}' and '{}' may be the time; rename one", cells[best.place],
                       cells[other.place]);
  };
  if (best.claim == TimeColumn::kInUnknownUnit) {
    header.fault = fmt::format("the unit in '{}' is not s, ms, us or ns", cells[best.place]);
    if (times.back().claim == TimeColumn::kBareUnit) {
      header.fault += fmt::format("; if the time is in '{0}', rename that 'time ({0})'",
                                  cells[times.back().place]);
    }
  } else if (times.size() > 1 && times[1].claim == best.claim) {
    header.fault = best.claim == TimeColumn::kNamedTime ? "two columns are named time; rename one"
                                                        : doubt(times[1]);
  } else if (best.claim == TimeColumn::kNamedOtherwise && !best.has_unit &&
             times.back().claim == TimeColumn::kBareUnit) {
    header.fault = doubt(times.back());  // Beside `seconds`, `runtime` may well be a version.
  }
}

}  // namespace

SampleHeader SampleHeader::of(std::span<const std::string> cells) {
  SampleHeader header{.cell_count = cells.size()};
  std::vector<TimeColumn> times;
  for (size_t place = 0; place < cells.size(); ++place) {
    const std::string name = folded(trimmed(
        std::string_view(cells[place]).substr(place == 0 && cells[0].starts_with('#') ? 1 : 0)));
    header.width = name.empty() ? header.width : place + 1;
    if (const auto time = TimeColumn::of(name, place)) {
      times.push_back(*time);
    } else if (const auto* known = std::ranges::find(kNames, name); known != kNames.end()) {
      auto& own = header.places.at(static_cast<size_t>(known - kNames.begin()));
      header.fault = own ? fmt::format("two columns are named {}; rename one", name) : header.fault;
      own = place;
    }
  }
  if (!times.empty()) {
    choose_time(header, std::move(times), cells);
  }
  return header;
}

std::string SampleHeader::missing() const {
  std::vector<std::string_view> names;
  for (const Column column : {kKernel, kM, kTime}) {
    if (!places.at(column) && (column != kM || !places[kN])) {
      names.push_back(kNames.at(column));
    }
  }
  return fmt::to_string(fmt::join(names, " or "));
}

size_t SampleHeader::known_columns() const {
  return places.size() - static_cast<size_t>(std::ranges::count(places, std::optional<size_t>()));
}

std::optional<double> seconds_in(std::string_view unit) {
  const std::string word = folded(unit);
  for (const auto& [name, seconds] : kUnits) {
    if (word == name || (name.size() > 2 && word == std::string(name) + 's')) {
      return seconds;
    }
  }
  return std::nullopt;
}

}  // namespace kerntap::read
