#include "read/sample_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <vector>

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

/// What follows "time" in "time (ms)", "time_ms" or "time in ms". Nothing for another column.
std::optional<std::string_view> unit_of_time(std::string_view name) {
  constexpr std::string_view kAround = " \n_-/,([])";
  if (!name.starts_with("time") ||
      (name.size() > 4 && kAround.find(name[4]) == std::string_view::npos)) {
    return std::nullopt;
  }
  name.remove_prefix(std::min(name.find_first_not_of(kAround, 4), name.size()));
  name.remove_prefix(name.starts_with("in ") ? 3 : 0);
  return name.substr(0, name.find_last_not_of(kAround) + 1);
}

}  // namespace

SampleHeader SampleHeader::of(std::span<const std::string> cells) {
  SampleHeader header{.cell_count = cells.size()};
  std::optional<size_t> in_unknown_unit;
  for (size_t place = 0; place < cells.size(); ++place) {
    std::string name = folded(trimmed(
        std::string_view(cells[place]).substr(place == 0 && cells[0].starts_with('#') ? 1 : 0)));
    header.width = name.empty() ? header.width : place + 1;
    if (const auto unit = unit_of_time(name)) {
      if (const auto seconds = unit->empty() ? 1.0 : seconds_in(*unit)) {
        header.unit_seconds = *seconds;
        name = "time";
      } else {
        in_unknown_unit = place;
      }
    }
    if (const auto* known = std::ranges::find(kNames, name); known != kNames.end()) {
      auto& own = header.places.at(static_cast<size_t>(known - kNames.begin()));
      header.fault = own ? fmt::format("two columns are named {}; rename one", name) : header.fault;
      own = place;
    }
  }
  if (!header.places[kTime] && in_unknown_unit) {
    header.places[kTime] = in_unknown_unit;
    header.fault = fmt::format("the unit in '{}' is not s, ms, us or ns", cells[*in_unknown_unit]);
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

std::string folded(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

}  // namespace kerntap::read
