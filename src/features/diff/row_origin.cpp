#include "features/diff/row_origin.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <tuple>

namespace kerntap::tool {
namespace {

/// What stays the same of a line when its file is edited or checked out elsewhere.
std::pair<std::string_view, std::string_view> lasting_part(const read::Site* site) {
  if (site == nullptr) {
    return {};
  }
  return {std::string_view(site->file).substr(site->file.rfind('/') + 1), site->function};
}

uint64_t line_number_of(const read::Site* site) {
  return site != nullptr ? site->line.value_or(0) : 0;
}

/// The launches of one line, with their time in a run.
struct LineTime {
  Origin origin;
  double time_ns = 0;
};

/// The lines of one function that have the same operator, by their numbers, on each side.
using AlikeLines = std::array<std::map<std::pair<uint64_t, uint64_t>, LineTime>, 2>;

struct LineChange {
  Origin origin;
  size_t side = 1;
  double gained_ns = 0;
};

/// The change in the lines' time in the direction of `sign`, and the line that has most of it.
LineChange change_in(const AlikeLines& alike, double sign) {
  const auto& [before, after] = alike;
  // If lines were added or removed, nothing says which, and the heaviest stands for them.
  LineChange change{.side = after.empty() ? size_t{0} : 1};
  double most_ns = -std::numeric_limits<double>::infinity();
  auto partner = before.begin();
  for (const auto& [numbers, line] : alike.at(change.side)) {
    const double own_ns = before.size() == after.size()
                              ? sign * (line.time_ns - (partner++)->second.time_ns)
                              : line.time_ns;
    if (own_ns > most_ns) {
      most_ns = own_ns;
      change.origin = line.origin;
    }
  }
  for (size_t side = 0; side < alike.size(); ++side) {
    for (const auto& [numbers, line] : alike.at(side)) {
      change.gained_ns += (side == 0 ? -sign : sign) * line.time_ns;
    }
  }
  return change;
}

}  // namespace

RowOrigin row_origin(const std::array<SideOrigins, 2>& sides, double gained_ns) {
  const auto& [before, after] = sides;
  if (gained_ns == 0 || before.origins.empty() || after.origins.empty()) {
    const bool is_removed = after.origins.empty() && !before.origins.empty();
    return {main_origin((is_removed ? before : after).origins), is_removed};
  }
  using Place = std::pair<std::string_view, std::string_view>;
  std::map<std::tuple<Place, Place, std::string_view>, AlikeLines> groups;
  for (size_t side = 0; side < sides.size(); ++side) {
    for (const auto& [origin, launches, time_ns] : sides.at(side).origins) {
      AlikeLines& alike = groups[{lasting_part(origin.site), lasting_part(origin.inner),
                                  origin.op != nullptr ? std::string_view(*origin.op) : ""}];
      LineTime& line = alike.at(side)[{line_number_of(origin.site), line_number_of(origin.inner)}];
      line.origin = origin;
      line.time_ns += static_cast<double>(time_ns) / static_cast<double>(sides.at(side).runs);
    }
  }
  std::optional<LineChange> most;
  for (const auto& [key, alike] : groups) {
    if (const LineChange change = change_in(alike, gained_ns > 0 ? 1 : -1);
        !most || change.gained_ns > most->gained_ns) {
      most = change;
    }
  }
  const LineChange chosen = most.value_or(LineChange());
  return {standing_of(chosen.origin, sides.at(chosen.side).origins), chosen.side == 0};
}

}  // namespace kerntap::tool
