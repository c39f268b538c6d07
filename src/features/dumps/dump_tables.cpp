#include <fmt/format.h>

#include <algorithm>

#include "features/dumps/dump_results.hpp"
#include "features/dumps/dump_text.hpp"
#include "features/log/launch_table.hpp"
#include "output/number_runs.hpp"
#include "output/table.hpp"
#include "output/text.hpp"
#include "output/units.hpp"

namespace kerntap::tool {
namespace {

std::string place_text(const DumpSpot& spot) {
  const DumpRow& row = spot.row;
  const DumpSite& site = *row.site;
  std::string text = fmt::format("{}, pass {}", origin_text(row), row.pass);
  text += site.kind != KERNTAP_DUMP_HOST ? ", " + block_text(row) : "";
  if (site.kind == KERNTAP_DUMP_FRAGMENT) {
    text += fmt::format(", thread {} (warp {}, lane {})", row.thread, row.warp(), row.lane());
  }
  text += fmt::format(", element {}", spot.element);
  if (site.row_length != 0) {
    text += fmt::format(" (row {}, column {})", spot.element / site.row_length,
                        spot.element % site.row_length);
  }
  return text;
}

std::string line(std::string_view title, const std::string& text) {
  return fmt::format("  {:<10}{}\n", title, text);
}

/// Warps whose lanes differ alike share a line.
std::string warps_text(const Comparison& result) {
  std::map<std::set<uint64_t>, std::set<uint64_t>> warps_by_lanes;
  for (const auto& [warp, lanes] : result.lanes_by_warp) {
    warps_by_lanes[lanes].insert(warp);
  }
  std::string out;
  for (const auto& [warp, lanes] : result.lanes_by_warp) {
    if (const std::set<uint64_t>& warps = warps_by_lanes.at(lanes); *warps.begin() == warp) {
      out += line("warps",
                  fmt::format("{}: lanes {}", NumberRuns(warps).text(), NumberRuns(lanes).text()));
    }
  }
  return out;
}

std::string mismatches_text(const Comparison& result, const DumpSpot& first) {
  const DumpSite& site = *first.row.site;
  std::string out = line("first", place_text(first));
  out += line("value", fmt::format("{}, and not {}, at {}", value_text(first.value, result.by_bits),
                                   value_text(result.expected, result.by_bits),
                                   source_text(site.file, site.line)));
  out += result.launches.empty() ? "" : line("launches", NumberRuns(result.launches).text(id_text));
  out += line("passes", NumberRuns(result.passes).text());
  out += site.kind != KERNTAP_DUMP_HOST ? line("blocks", NumberRuns(result.blocks).text()) : "";
  out += site.kind == KERNTAP_DUMP_FRAGMENT ? warps_text(result) : "";
  NumberRuns elements;
  std::set<uint64_t> rows;
  std::set<uint64_t> columns;
  for (size_t element = 0; element < result.elements.size(); ++element) {
    if (result.elements[element] && site.row_length == 0) {
      elements.add(element);
    } else if (result.elements[element]) {
      rows.insert(element / site.row_length);
      columns.insert(element % site.row_length);
    }
  }
  return out + (site.row_length == 0 ? line("elements", elements.text())
                                     : line("rows", NumberRuns(rows).text()) +
                                           line("columns", NumberRuns(columns).text()));
}

std::vector<std::string> statistics_cells(const DumpStatistics& statistics, bool hex) {
  const auto exact = [hex](const std::optional<read::DumpValue>& value) {
    return value ? value_text(*value, hex) : kUnknownText;
  };
  const auto rounded = [](std::optional<double> number) {
    return number ? fmt::format("{:.6g}", *number) : kUnknownText;
  };
  return {exact(statistics.least),          exact(statistics.greatest),
          rounded(statistics.average()),    rounded(statistics.deviation()),
          count_text(statistics.zeros),     count_text(statistics.nans),
          count_text(statistics.infinities)};
}

}  // namespace

std::string dump_summary_table(std::span<const DumpSummary> sites, bool statistics, size_t width,
                               bool hex) {
  std::vector<Table::Column> columns = {{"LABEL", true}, {"TYPE", true, 1}, {"VALUES"}};
  if (statistics) {
    columns.insert(
        columns.end(),
        {{"MIN"}, {"MAX"}, {"MEAN"}, {"STD", false, 2}, {"ZEROS", false, 2}, {"NAN"}, {"INF"}});
  } else {
    columns.insert(
        columns.end(),
        {{"KIND", true, 2}, {"LAUNCHES"}, {"PASSES"}, {"BLOCKS"}, {"THREADS"}, {"ELEMENTS"}});
  }
  columns.push_back({"SOURCE", true, 3});
  Table table(columns, 0, width);
  for (const DumpSummary& summary : sites) {
    const DumpSite& site = *summary.site;
    const auto on_device = [&site](uint64_t count) {
      return site.kind != KERNTAP_DUMP_HOST ? count_text(count) : kUnknownText;
    };
    std::vector<std::string> cells = statistics_cells(summary.statistics, hex);
    if (!statistics) {
      cells = {std::string(kind_name(site.kind)), count_text(summary.origins.size()),
               count_text(summary.passes),        on_device(summary.blocks),
               on_device(summary.threads),        count_text(summary.elements)};
    }
    cells.insert(cells.begin(),
                 {printable(site.label), std::string(format::dump_type_name(site.type)),
                  count_text(summary.values)});
    cells.push_back(source_text(site.file, site.line));
    table.add_row(std::move(cells));
  }
  table.fit();
  return sites.empty() ? "" : table.render(true);
}

std::string non_finite_table(const NonFinite& found, size_t width, bool hex) {
  if (!found.first) {
    return fmt::format("No NaN or infinity among {}.\n",
                       counted(found.searched, "value", "values"));
  }
  const DumpSite& site = *found.first->row.site;
  return wrap(fmt::format("{} at {} is {} in {}.", printable(site.label),
                          source_text(site.file, site.line), value_text(found.first->value, hex),
                          place_text(*found.first)),
              width) +
         fmt::format("NaN or infinite: {} of {}.\n", count_text(found.count),
                     counted(found.searched, "value", "values"));
}

std::string comparison_table(std::span<const Comparison> comparisons, size_t width) {
  std::string out;
  for (const Comparison& result : comparisons) {
    const std::string values = counted(result.compared, "value", "values");
    const std::string rule =
        result.by_bits ? "bit for bit"
                       : fmt::format("rtol {:.3g}, atol {:.3g}", result.relative, result.absolute);
    out += wrap(
        fmt::format("{} {} {}: {} ({}).", printable(result.label),
                    result.first ? "differs from" : "matches", printable(result.reference),
                    result.first ? count_text(result.mismatches) + " of " + values : values, rule),
        width);
    out += result.first ? mismatches_text(result, *result.first) : "";
    if (result.worst_absolute > 0) {
      out += line("error", fmt::format("at most {:.3g} absolute, {:.3g} relative",
                                       result.worst_absolute, result.worst_relative));
    }
  }
  return out;
}

}  // namespace kerntap::tool
