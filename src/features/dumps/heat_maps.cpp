#include "features/dumps/heat_maps.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <unordered_map>

namespace kerntap::tool {
namespace {

constexpr size_t kMostMapsOfLabel = 64;

class LabelMapper {
 public:
  explicit LabelMapper(const DumpSet& set) {
    std::map<std::tuple<const DumpOrigin*, uint64_t, const DumpSite*>, size_t> numbers;
    for (const HeldRow& row : set.rows()) {
      const auto [known, is_new] =
          numbers.try_emplace({row.origin, row.pass, row.site}, sheets_.size());
      if (is_new) {
        sheets_.push_back({.map = {.first = row}});
      }
      sheets_[known->second].rows.push_back(&row);
    }
    for (Sheet& sheet : sheets_) {
      lay_out(sheet);
    }
  }

  void count_mismatch(const HeldRow& row) { ++places_.at(row.bytes.data()).map->mismatches; }

  /// Gives cells to the maps that fit.
  void choose(const MapLimits& limits) {
    std::vector<Sheet*> ranked;
    for (Sheet& sheet : sheets_) {
      ranked.push_back(&sheet);
    }
    std::ranges::stable_partition(ranked,
                                  [](const Sheet* sheet) { return sheet->map.has_trouble(); });
    ranked.resize(std::min(ranked.size(), kMostMapsOfLabel));
    size_t cells = 0;
    for (Sheet* sheet : ranked) {
      cells += fit_cells(sheet->map, limits.cells_of_map);
      if (cells > limits.cells_of_label && sheet != ranked.front()) {
        break;
      }
      fill(*sheet);
    }
  }

  void mark_mismatch(const HeldRow& row, size_t index, const read::DumpValue& expected) {
    const Place& place = places_.at(row.bytes.data());
    if (place.map->cells.empty()) {
      return;
    }
    if (std::optional<HeatMap::Cell>& cell = cell_at(place, index); cell && !cell->expected) {
      cell->value = row[index];
      cell->expected = expected;
    }
  }

  void finish(LabelMaps& result) {
    for (Sheet& sheet : sheets_) {
      if (!sheet.map.cells.empty()) {
        result.maps.push_back(std::move(sheet.map));
      }
    }
    result.left_out = sheets_.size() - result.maps.size();
  }

 private:
  struct Sheet {
    HeatMap map;
    std::vector<const HeldRow*> rows;
  };
  struct Place {
    HeatMap* map;
    uint64_t line;
  };

  static void choose_columns(Sheet& sheet) {
    HeatMap& map = sheet.map;
    const DumpSite& site = *map.first.site;
    const uint64_t longest = std::ranges::max(sheet.rows, {}, &HeldRow::size)->size();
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
      if (row->size() > 0) {
        places_[row->bytes.data()] = {&map, map.lines};
      }
      map.lines += std::max<uint64_t>((row->size() + map.columns - 1) / map.columns, 1);
      map.values += row->size();
      for (size_t index = 0; index < row->size(); ++index) {
        map.non_finite += (*row)[index].is_finite() ? 0 : 1;
      }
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

  static std::optional<HeatMap::Cell>& cell_at(const Place& place, size_t index) {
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
      const Place* place = row->size() > 0 ? &places_.at(row->bytes.data()) : nullptr;
      for (size_t index = 0; place != nullptr && index < row->size(); ++index) {
        const read::DumpValue value = (*row)[index];
        std::optional<HeatMap::Cell>& cell = cell_at(*place, index);
        if (!cell ||
            (!cell->has_non_finite &&
             (!value.is_finite() || std::norm(value.number()) > std::norm(cell->value.number())))) {
          cell = {.value = value, .has_non_finite = !value.is_finite()};
        }
      }
    }
  }

  std::vector<Sheet> sheets_;
  std::unordered_map<const char*, Place> places_;  ///< By where a row's bytes are.
};

}  // namespace

LabelMaps map_label(DumpRows& rows, const std::string& label, const Reference* reference,
                    const Tolerance& tolerance, const MapLimits& limits) {
  const DumpSet set(rows, {.label = label});
  LabelMapper mapper(set);
  LabelMaps result{.label = label};
  if (reference != nullptr) {
    result.comparison = compare_dumps(
        set, {}, *reference, tolerance,
        [&mapper](const HeldRow& row, size_t /*index*/, const read::DumpValue& /*expected*/) {
          mapper.count_mismatch(row);
        });
  }
  mapper.choose(limits);
  if (reference != nullptr && result.comparison && result.comparison->mismatches > 0) {
    compare_dumps(set, {}, *reference, tolerance,
                  std::bind_front(&LabelMapper::mark_mismatch, &mapper));
  }
  mapper.finish(result);
  return result;
}

}  // namespace kerntap::tool
