// The heat maps of dumped values.
#include <algorithm>

#include "export/html/allowance.hpp"
#include "export/html/parts.hpp"

namespace kerntap::tool::html {
namespace {

Record map_data(const HeatMap& map) {
  const DumpSite& site = *map.first.site;
  std::string values;
  List mismatches;
  for (size_t index = 0; index < map.cells.size(); ++index) {
    const std::optional<HeatMap::Cell>& cell = map.cells[index];
    values.append(index > 0 ? " " : "").append(cell ? value_text(cell->value, false) : "");
    if (cell && cell->expected) {
      mismatches.emplace_back(
          List{index, value_text(*cell->expected, false), cell->has_non_finite});
    }
  }
  return {{"origin", origin_text(map.first)},
          {"pass", map.first.pass},
          {"source", bounded(source_text(site.file, site.line))},
          {"kind", kind_name(site.kind)},
          {"type", format::dump_type_name(site.type)},
          {"stride", site.stride},
          {"has_rows", site.kind != KERNTAP_DUMP_FRAGMENT && site.columns() > 0},
          {"is_wrapped", map.is_wrapped},
          {"lines", map.lines},
          {"columns", map.columns},
          {"line_step", map.line_step},
          {"column_step", map.column_step},
          {"stretches", records_of(map.stretches,
                                   [](const HeatMap::Stretch& one) {
                                     return List{one.line, one.block, one.thread};
                                   })},
          {"value_count", map.values},
          {"non_finite_count", map.non_finite},
          {"mismatch_count", map.mismatches},
          {"values", std::move(values)},
          {"mismatches", std::move(mismatches)}};
}

std::string comparison_text(const Comparison& comparison) {
  return bounded(document_text(comparison_document({&comparison, 1}), {.width = kColumns}));
}

}  // namespace

Record dumps_data(const PageContents& contents) {
  // Each label gets a map before any gets another, and those with something wrong come first.
  std::multimap<size_t, std::pair<size_t, const HeatMap*>> by_turn;
  for (size_t label = 0; label < contents.dumps.size(); ++label) {
    std::vector<const HeatMap*> maps;
    for (const HeatMap& map : contents.dumps[label].maps) {
      maps.push_back(&map);
    }
    std::ranges::stable_partition(maps, &HeatMap::has_trouble);
    for (size_t turn = 0; turn < maps.size(); ++turn) {
      by_turn.emplace(turn, std::pair(label, maps[turn]));
    }
  }
  Allowance allowance(kDumpBytes);
  List maps;
  for (const auto& [turn, entry] : by_turn) {
    const auto [label, map] = entry;
    allowance.add(maps,
                  joined({{"label", label}, {"order", map - contents.dumps[label].maps.data()}},
                         map_data(*map)));
  }
  const auto label_data = [](const LabelMaps& label) {
    return Record{{"name", elide(printable(label.label), kColumns)},
                  {"map_count", label.maps.size() + label.left_out},
                  {"comparison", label.comparison ? comparison_text(*label.comparison) : Value()}};
  };
  return {{"labels", records_of(contents.dumps, label_data)},
          {"maps", std::move(maps)},
          {"left_out", contents.dump_rows.labels().size() - contents.dumps.size()}};
}

}  // namespace kerntap::tool::html
