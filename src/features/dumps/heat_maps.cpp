#include "features/dumps/heat_maps.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <unordered_map>

namespace kerntap::tool {
namespace {

constexpr size_t kMostMapsOfLabel = 64;
constexpr size_t kMostLabels = 100;
constexpr size_t kCellsOfPage = 250'000;
constexpr size_t kMostCellsOfMap = 32'768;

class LabelMapper {
 public:
  explicit LabelMapper(const DumpSet& set) : set_(set), differs_(set.rows().size()) {}

  /// Draws as many maps as fit into `most_cells`, and at least one.
  LabelMaps draw(const std::string& label, const Reference* reference, const Tolerance& tolerance,
                 size_t most_cells) {
    LabelMaps result{.label = label};
    // The first comparison decides which maps are drawn, and the second draws into them.
    if (reference != nullptr) {
      const auto note = [this](const HeldRow& row, auto&&...) { differs_[number_of(row)] = true; };
      result.comparison = compare_dumps(set_, {}, *reference, tolerance, note);
    }
    choose_sheets();
    fill_sheets(most_cells);
    if (reference != nullptr && result.comparison && result.comparison->mismatches > 0) {
      compare_dumps(set_, {}, *reference, tolerance,
                    std::bind_front(&LabelMapper::draw_mismatch, this));
    }
    std::ranges::sort(sheets_, {}, [](const Sheet& sheet) { return sheet.rows.front(); });
    for (Sheet& sheet : sheets_) {
      if (!sheet.map.cells.empty()) {
        result.maps.push_back(std::move(sheet.map));
      }
    }
    result.left_out = all_sheets_ - result.maps.size();
    return result;
  }

 private:
  /// A map with the rows that it shows.
  struct Sheet {
    HeatMap map;
    std::vector<const HeldRow*> rows;
    bool differs = false;
  };
  /// Where a row is drawn.
  struct Place {
    HeatMap* map;
    uint64_t line;
  };

  [[nodiscard]] size_t number_of(const HeldRow& row) const {
    return static_cast<size_t>(&row - set_.rows().data());
  }

  /// Keeps the first sheets that have a mismatch or a NaN, and then the first of the others.
  void choose_sheets() {
    std::vector<Sheet> healthy;
    std::vector<Sheet> of_pass;  // One for each site, in the current launch and pass.
    const auto end_pass = [&] {
      for (Sheet& sheet : of_pass) {
        std::vector<Sheet>& kept = sheet.differs || sheet.map.non_finite > 0 ? sheets_ : healthy;
        if (kept.size() < kMostMapsOfLabel) {
          kept.push_back(std::move(sheet));
        }
      }
      all_sheets_ += of_pass.size();
      of_pass.clear();
    };
    for (const HeldRow& row : set_.rows()) {
      if (!of_pass.empty() &&
          (of_pass[0].map.first.origin != row.origin || of_pass[0].map.first.pass != row.pass)) {
        end_pass();
      }
      const auto known =
          std::ranges::find(of_pass, row.site, [](const Sheet& one) { return one.map.first.site; });
      add_row(known != of_pass.end() ? *known : of_pass.emplace_back(HeatMap{.first = row}), row);
    }
    end_pass();
    healthy.resize(std::min(healthy.size(), kMostMapsOfLabel - sheets_.size()));
    std::ranges::move(healthy, std::back_inserter(sheets_));
  }

  void add_row(Sheet& sheet, const HeldRow& row) const {
    sheet.rows.push_back(&row);
    sheet.differs = sheet.differs || differs_[number_of(row)];
    sheet.map.values += row.size;
    for (uint64_t index = 0; index < row.size; ++index) {
      sheet.map.non_finite += set_.value(row, index).is_finite() ? 0 : 1;
    }
  }

  static void choose_columns(Sheet& sheet) {
    HeatMap& map = sheet.map;
    const DumpSite& site = *map.first.site;
    const uint64_t longest = std::ranges::max(sheet.rows, {}, &HeldRow::size)->size;
    map.columns = std::max<uint64_t>(longest, 1);
    if (site.kind == KERNTAP_DUMP_FRAGMENT) {
      return;
    }
    if (site.columns() > 0) {
      map.columns = site.columns();
    } else if (longest > 256) {
      map.columns = 2 * std::bit_ceil(static_cast<uint64_t>(std::sqrt(longest)));
      map.is_wrapped = true;
    }
  }

  void lay_out(Sheet& sheet) {
    choose_columns(sheet);
    HeatMap& map = sheet.map;
    for (const HeldRow* row : sheet.rows) {
      const HeatMap::Stretch* last = map.stretches.empty() ? nullptr : &map.stretches.back();
      if (row->site->kind != KERNTAP_DUMP_FRAGMENT || last == nullptr ||
          last->block != row->block || last->thread + (map.lines - last->line) != row->thread) {
        map.stretches.push_back({map.lines, row->block, row->thread});
      }
      places_[row] = {&map, map.lines};
      map.lines += (row->size + map.columns - 1) / map.columns;
    }
  }

  /// Halves the longer side until there are few enough cells, and returns how many.
  static size_t fit_cells(HeatMap& map, size_t most) {
    constexpr uint64_t kMostOnSide = 1024;
    while (map.cells_down() * map.cells_across() > most ||
           std::max(map.cells_down(), map.cells_across()) > kMostOnSide) {
      (map.cells_down() >= map.cells_across() ? map.line_step : map.column_step) *= 2;
    }
    return map.cells_down() * map.cells_across();
  }

  static std::optional<HeatMap::Cell>& cell_at(const Place& place, uint64_t index) {
    HeatMap& map = *place.map;
    const uint64_t line = place.line + (index / map.columns);
    return map.cells[(line / map.line_step * map.cells_across()) +
                     (index % map.columns / map.column_step)];
  }

  void fill(Sheet& sheet) {
    HeatMap& map = sheet.map;
    map.cells.resize(map.cells_down() * map.cells_across());
    if (map.stretches.size() > map.cells_down()) {
      map.stretches.clear();
    }
    for (const HeldRow* row : sheet.rows) {
      const Place& place = places_.at(row);
      for (uint64_t index = 0; index < row->size; ++index) {
        const read::DumpValue value = set_.value(*row, index);
        std::optional<HeatMap::Cell>& cell = cell_at(place, index);
        if (!cell ||
            (!cell->has_non_finite &&
             (!value.is_finite() || std::norm(value.number()) > std::norm(cell->value.number())))) {
          cell = {.value = value, .has_non_finite = !value.is_finite()};
        }
      }
    }
  }

  void fill_sheets(size_t most_cells) {
    size_t cells = 0;
    for (Sheet& sheet : sheets_) {
      lay_out(sheet);
      cells += fit_cells(sheet.map, std::min(most_cells, kMostCellsOfMap));
      if (cells > most_cells && &sheet != sheets_.data()) {
        return;
      }
      fill(sheet);
    }
  }

  void draw_mismatch(const HeldRow& row, uint64_t index, const read::DumpValue& expected) {
    const auto place = places_.find(&row);
    if (place == places_.end() || place->second.map->cells.empty()) {
      return;
    }
    ++place->second.map->mismatches;
    if (std::optional<HeatMap::Cell>& cell = cell_at(place->second, index);
        cell && !cell->expected) {
      cell->value = set_.value(row, index);
      cell->expected = expected;
    }
  }

  const DumpSet& set_;
  std::vector<bool> differs_;  ///< By row.
  std::vector<Sheet> sheets_;
  size_t all_sheets_ = 0;  ///< With those that were not kept.
  std::unordered_map<const HeldRow*, Place> places_;
};

}  // namespace

HeatMapper::HeatMapper(DumpRows& rows, const Tolerance& tolerance)
    : rows_(rows), reader_(rows), tolerance_(tolerance) {
  if (rows.labels().size() <= kMostLabels) {
    return;
  }
  for (const DumpSummary& site : summarize_dumps(rows, {}, true)) {
    if (site.statistics.nans + site.statistics.infinities > 0) {
      not_finite_.insert(site.site->label);
    }
  }
}

void HeatMapper::add(const std::string& label, const Reference* reference) {
  const auto healthy =
      std::ranges::find(maps_.rbegin(), maps_.rend(), false, &LabelMaps::has_trouble);
  const bool may_replace =
      healthy != maps_.rend() && (reference != nullptr || not_finite_.contains(label));
  if (added_.contains(label) || (maps_.size() == kMostLabels && !may_replace)) {
    return;
  }
  const size_t cells = kCellsOfPage / std::clamp<size_t>(rows_.labels().size(), 1, kMostLabels);
  LabelMaps own = LabelMapper(reader_.read(label)).draw(label, reference, tolerance_, cells);
  added_.insert(label);
  if (maps_.size() == kMostLabels && own.has_trouble()) {
    maps_.erase(std::prev(healthy.base()));
  }
  if (maps_.size() < kMostLabels && !own.maps.empty()) {
    maps_.push_back(std::move(own));
  }
}

std::vector<LabelMaps> HeatMapper::finish() {
  const read::Step step("drawing the dumps", rows_.labels().size());
  for (const std::string& label : rows_.labels()) {
    add(label, nullptr);
    ++read::meter.done;
  }
  return std::move(maps_);
}

}  // namespace kerntap::tool
