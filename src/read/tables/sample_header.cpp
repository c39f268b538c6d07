#include "read/tables/sample_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "read/support/folded.hpp"
#include "read/tables/typed_number.hpp"

namespace kerntap::read {
namespace {

using Column = SampleHeader::Column;
using enum SampleHeader::Column;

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
  /// The clearest kind of name comes first. Only the clearest kind in a header counts.
  enum Kind : uint8_t { kNamedTime, kNamedOtherwise, kInUnknownUnit, kBareUnit };

  Kind kind;
  size_t place;
  double unit_seconds = 1;
  bool has_unit = true;

  static std::optional<TimeColumn> of(std::string_view name, size_t place) {
    for (const std::string_view word :
         {"time", "duration", "elapsed time", "elapsed_time", "elapsed", "runtime", "real_time"}) {
      if (const auto unit = unit_after(word, name)) {
        const auto seconds = unit->empty() ? 1.0 : seconds_in(*unit);
        return seconds ? TimeColumn{word == "time" ? kNamedTime : kNamedOtherwise, place, *seconds,
                                    !unit->empty()}
                       : TimeColumn{kInUnknownUnit, place};
      }
    }
    // A column named "s" is as likely to hold a size as seconds.
    const auto seconds = name != "s" ? seconds_in(name) : std::nullopt;
    return seconds ? std::optional(TimeColumn{kBareUnit, place, *seconds}) : std::nullopt;
  }
};

/// Other tools' names for columns, without their spaces and punctuation. A kernel's column with a
/// clear name wins over one with a usual name.
constexpr auto kClearKernelNames = std::to_array<std::string_view>(
    {"kernelname", "kernels", "kernelsymbol", "kernelfunction", "demangledname"});
constexpr auto kUsualKernelNames = std::to_array<std::string_view>(
    {"name", "routine", "routinename", "function", "functionname", "func", "op", "opname",
     "operation", "operator", "symbol", "benchmark", "benchmarkname"});
constexpr auto kUsualUnitNames =
    std::to_array<std::string_view>({"timeunit", "timeunits", "units"});
constexpr auto kUsualPrecisionNames = std::to_array<std::string_view>({"dtype", "datatype"});

std::string only_letters(std::string name) {
  std::erase_if(name, [](char letter) {
    return letter == '.' || kAroundUnit.find(letter) != std::string_view::npos;
  });
  return name;
}

/// Gives each cell of a header its meaning. What the user named comes first, and such a cell then
/// has no other meaning.
class HeaderMatcher {
 public:
  HeaderMatcher(std::span<const std::string> cells, const SampleHeader::Hints& hints)
      : cells_(cells), hints_(hints), header_{.cell_count = cells.size()} {
    for (const std::string_view cell : cells) {
      const bool is_comment = names_.empty() && cell.starts_with('#');
      names_.push_back(folded(trimmed(cell.substr(is_comment ? 1 : 0))));
      header_.width = names_.back().empty() ? header_.width : names_.size();
    }
  }

  SampleHeader match() {
    header_.unit_seconds = hints_.unit_seconds.value_or(1);
    take_hinted_columns();
    for (size_t index = 0; index < SampleHeader::kNames.size(); ++index) {
      const auto column = static_cast<Column>(index);
      if (column != kTime && column < kBytes && !hints_.names.contains(column)) {
        take_named(column, SampleHeader::kNames.at(column));
      }
    }
    choose(kUnit, kUsualUnitNames);
    choose(kPrecision, kUsualPrecisionNames);
    if (!hints_.names.contains(kTime)) {
      choose_time();
    }
    choose(kKernel, kClearKernelNames);
    choose(kKernel, kUsualKernelNames);
    choose_amount();
    return std::move(header_);
  }

 private:
  void take_named(Column column, std::string_view name) {
    if (const auto first = std::ranges::find(names_, name); first != names_.end()) {
      header_.places.at(column) = static_cast<size_t>(first - names_.begin());
    }
    if (std::ranges::count(names_, name) > 1) {
      header_.fault = fmt::format("two columns are named {}; rename one", name);
    }
  }

  void take_hinted_columns() {
    for (const auto& [column, name] : hints_.names) {
      if (!name.empty()) {
        take_named(column, folded(trimmed(name)));
      }
      if (!name.empty() && !header_.places.at(column)) {
        header_.absent.push_back(name);
      }
    }
    if (const std::optional<size_t> time = header_.places[kTime]) {
      const std::optional<double> unit = unit_in_name(names_[*time]);
      header_.unit_seconds = unit.value_or(header_.unit_seconds);
      if (!unit && !hints_.unit_seconds && names_[*time].find_first_of("([") != std::string::npos) {
        header_.fault = unknown_unit(*time) + "; give --time-unit if the times are in one of those";
      }
    }
    for (const std::optional<size_t>& place : header_.places) {
      if (place) {
        names_[*place].clear();
      }
    }
  }

  [[nodiscard]] std::string unknown_unit(size_t place) const {
    return fmt::format("the unit in '{}' is not s, ms, us or ns", cells_[place]);
  }

  [[nodiscard]] std::string two_candidates(Column column, size_t one, size_t other) const {
    return fmt::format("both '{0}' and '{1}' may be the {2}; choose one with --column {2}=NAME",
                       cells_[one], cells_[other], SampleHeader::kNames.at(column));
  }

  void choose_time() {
    std::vector<TimeColumn> times;
    for (size_t place = 0; place < names_.size(); ++place) {
      if (const auto time = TimeColumn::of(names_[place], place)) {
        times.push_back(*time);
      }
    }
    if (times.empty()) {
      return;
    }
    std::ranges::stable_sort(times, {}, &TimeColumn::kind);
    const TimeColumn& best = times.front();
    header_.places[kTime] = best.place;
    header_.unit_seconds = best.has_unit ? best.unit_seconds : header_.unit_seconds;
    if (best.kind == TimeColumn::kInUnknownUnit) {
      header_.fault = unknown_unit(best.place) + "; name the time with --column time=NAME";
    } else if (times.size() > 1 && times[1].kind == best.kind) {
      header_.fault = names_[best.place] == names_[times[1].place]
                          ? fmt::format("two columns are named {}; rename one", names_[best.place])
                          : two_candidates(kTime, best.place, times[1].place);
    } else if (best.kind == TimeColumn::kNamedOtherwise && !best.has_unit &&
               times.back().kind == TimeColumn::kBareUnit) {
      // Beside `seconds`, `runtime` may well be a version.
      header_.fault = two_candidates(kTime, best.place, times.back().place);
    }
  }

  /// Finds a column by the names that other tools give it, unless it is known already.
  void choose(Column column, std::span<const std::string_view> usual_names) {
    std::optional<size_t>& chosen = header_.places.at(column);
    if (chosen || hints_.names.contains(column)) {
      return;
    }
    for (size_t place = 0; place < names_.size(); ++place) {
      if (std::ranges::count(usual_names, only_letters(names_[place])) == 0) {
        continue;
      }
      if (chosen) {
        header_.fault = two_candidates(column, *chosen, place);
      }
      chosen = place;
      names_[place].clear();
    }
  }

  /// As for a launch, sizes come before bytes, threads and flops. But what the user named comes
  /// before all that the header offers by itself.
  void choose_amount() {
    auto& places = header_.places;
    const auto is_hinted = [&](Column column) {
      return places.at(column) && hints_.names.contains(column);
    };
    if (std::ranges::any_of(std::array{kM, kN, kK}, is_hinted)) {
      return;
    }
    constexpr std::array kAmounts = {kBytes, kThreads, kFlops};
    const bool needs_one = !places[kM] && !places[kN] && std::ranges::none_of(kAmounts, is_hinted);
    for (const Column column : kAmounts) {
      if (needs_one && !hints_.names.contains(column)) {
        take_named(column, SampleHeader::kNames.at(column));
      }
      if (places.at(column)) {
        header_.amount = column;
        places[kM] = std::exchange(places.at(column), std::nullopt);
        places[kN] = places[kK] = std::nullopt;
        return;
      }
    }
  }

  std::span<const std::string> cells_;
  const SampleHeader::Hints& hints_;
  std::vector<std::string> names_;  ///< In lower case. Those that have a meaning may be empty.
  SampleHeader header_;
};

}  // namespace

SampleHeader SampleHeader::of(std::span<const std::string> cells, const Hints& hints) {
  return HeaderMatcher(cells, hints).match();
}

std::string SampleHeader::missing() const {
  if (!absent.empty()) {
    return fmt::format("'{}', which --column names", absent.front());
  }
  if (!places[kTime]) {
    return "time; give --column time=NAME for the one that has it";
  }
  return places[kM] || places[kN]
             ? ""
             : "m, n, bytes, threads or flops; give --column m=NAME for the one that has the size";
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

std::optional<double> unit_in_name(std::string_view name) {
  name = name.substr(0, name.find_last_not_of(kAroundUnit) + 1);
  if (const auto last_word = seconds_in(name.substr(name.find_last_of(kAroundUnit) + 1))) {
    return last_word;
  }
  return seconds_in(name.substr(0, name.find_first_of(kAroundUnit)));
}

}  // namespace kerntap::read
