// What `dump` has found, as documents.
#include <fmt/format.h>

#include <algorithm>

#include "features/dumps/dumps.hpp"
#include "features/log/log.hpp"
#include "output/number_runs.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

using enum Unit;

ColumnList<DumpSite> site_columns() {
  using Row = DumpSite;
  const auto kind = [](const Row& row) { return kind_name(row.kind); };
  const auto type = [](const Row& row) { return format::dump_type_name(row.type); };
  const auto source = [](const Row& row) { return source_text(row.file, row.line); };
  return {{"label", "LABEL", kText, &Row::label, {.place = -3, .is_label = true}},
          {"kind", "KIND", kText, kind, {.drop_rank = 2}},
          {"type", "TYPE", kText, type, {.drop_rank = 1, .place = -2}},
          {"file", kText, [](const Row& row) { return text_or_null(row.file); }},
          {"line", kInteger, &Row::line},
          {"", "SOURCE", kText, source, {.drop_rank = 3, .place = 1}}};
}

/// Where a row was dumped.
ColumnList<DumpRow> place_columns() {
  using Row = DumpRow;
  const ColumnList<DumpOrigin> origin = {
      {"pid", kInteger, [](const DumpOrigin& row) { return row.process->pid(); }},
      {"launch", kInteger, &DumpOrigin::id},
      {"kernel", kText, [](const DumpOrigin& row) {
         return row.kernel != nullptr ? Value(row.kernel->name) : Value();
       }}};
  const ColumnList<Row> in_grid = {
      {"block", kInteger, &Row::block},
      {"block_index", [](const Row& row) { return list_of(row.block_index()); }},
      {"thread", kInteger, &Row::thread},
      {"warp", kInteger, &Row::warp},
      {"lane", kInteger, &Row::lane}};
  const auto if_on_device = [](const Row& row) {
    return row.site->kind != KERNTAP_DUMP_HOST ? &row : nullptr;
  };
  return site_columns().within<Row>(&Row::site) + origin.within<Row>(&Row::origin) +
         Column<Row>("pass", kInteger, &Row::pass) + in_grid.within<Row>(if_on_device) +
         Column<Row>("rank", kInteger, [](const Row& row) { return row.origin->process->rank(); });
}

/// One value, after its place and its element. CSV has fewer columns than JSON.
ColumnList<PlacedValue> spot_columns(bool hex, Format format) {
  const ColumnList<PlacedValue> place = place_columns().within<PlacedValue>(&PlacedValue::row);
  const ColumnList<PlacedValue> value = {
      {"element", kInteger, &PlacedValue::element},
      {"value", [hex](const PlacedValue& spot) { return value_of(spot.value, hex); }}};
  const auto rank = [](const PlacedValue& spot) { return spot.row.origin->process->rank(); };
  return format != Format::kCsv ? place + value
                                : place.without({"kind", "kernel", "block_index", "rank"}) + value +
                                      Column<PlacedValue>("rank", kInteger, rank);
}

ResultTable table_of_values(const DumpSet& set, bool hex) {
  auto for_each_value = [&set](const auto& visit) {
    for (const HeldRow& row : set.rows()) {
      for (uint64_t index = 0; index < row.size; ++index) {
        visit(PlacedValue{row, index * row.site->stride, set.value(row, index)});
      }
    }
  };
  return {spot_columns(hex, Format::kCsv), std::move(for_each_value), {.is_main = true}};
}

ResultTable table_of_calls(const DumpSet& set, bool hex) {
  const auto values = [&set, hex](const HeldRow& row) {
    List list;
    list.reserve(row.size);
    for (uint64_t index = 0; index < row.size; ++index) {
      list.push_back(value_of(set.value(row, index), hex));
    }
    return list;
  };
  const auto row_length = [](const HeldRow& row) {
    return row.site->row_length != 0 ? Value(row.site->row_length) : Value();
  };
  const ColumnList<HeldRow> columns = {
      {"stride", kCount, [](const HeldRow& row) { return row.site->stride; }},
      {"row_length", kCount, row_length},
      {"values", values}};
  return {place_columns() + columns, set.rows(), {.is_main = true}};
}

ColumnList<DumpSummary> summary_columns() {
  using Row = DumpSummary;
  const auto on_device = [](std::string_view key, const char* title, uint64_t Row::* count) {
    return Column<Row>(key, title, kCount, count).shown_as([count](const Row& row) {
      return row.site->kind != KERNTAP_DUMP_HOST ? count_text(row.*count) : kUnknownText;
    });
  };
  return site_columns().within<Row>(&Row::site) +
         ColumnList<Row>{{"launches", "LAUNCHES", kCount, &Row::origins},
                         {"passes", "PASSES", kCount, &Row::passes},
                         on_device("blocks", "BLOCKS", &Row::blocks),
                         on_device("threads", "THREADS", &Row::threads),
                         {"elements", "ELEMENTS", kCount, &Row::elements},
                         {"values", "VALUES", kCount, &Row::values, {.place = -1}}};
}

ColumnList<DumpStatistics> statistics_columns(bool hex) {
  using Row = DumpStatistics;
  const auto exact = [hex](std::string_view key, const char* title, auto part) {
    const auto get = [=](const Row& row) {
      return row.*part ? value_of(*(row.*part), hex) : Value();
    };
    return Column<Row>(key, title, kNone, get).shown_as([=](const Row& row) {
      return row.*part ? value_text(*(row.*part), hex) : kUnknownText;
    });
  };
  const auto rounded = [](std::string_view key, const char* title, auto get, TableHints hints) {
    return Column<Row>(key, title, kNone, get, hints).shown_as([get](const Row& row) {
      const std::optional<double> number = std::invoke(get, row);
      return number ? fmt::format("{:.6g}", *number) : kUnknownText;
    });
  };
  return {exact("min", "MIN", &Row::least),
          exact("max", "MAX", &Row::greatest),
          rounded("mean", "MEAN", &Row::average, {}),
          rounded("std", "STD", &Row::deviation, {.drop_rank = 2}),
          {"zeros", "ZEROS", kCount, &Row::zeros, {.drop_rank = 2}},
          {"nans", "NAN", kCount, &Row::nans},
          {"infinities", "INF", kCount, &Row::infinities}};
}

List mismatched_elements(const Comparison& result) {
  List elements;
  for (size_t element = 0; element < result.elements.size(); ++element) {
    if (result.elements[element]) {
      elements.emplace_back(element);
    }
  }
  return elements;
}

List mismatched_warps(const Comparison& result) {
  return records_of(result.lanes_by_warp, [](const auto& warp) {
    return Record{{"warp", warp.first}, {"lanes", list_of(warp.second)}};
  });
}

Value first_mismatch(const Comparison& result) {
  return result.first ? joined(spot_columns(result.by_bits, Format::kJson).record(*result.first),
                               {{"expected", value_of(result.expected, result.by_bits)}})
                      : Value();
}

ColumnList<Comparison> comparison_columns() {
  using Row = Comparison;
  return {{"label", kText, &Row::label},
          {"reference", kText, &Row::reference},
          {"match", kTruth, [](const Row& row) { return row.mismatches == 0; }},
          {"compared", kCount, &Row::compared},
          {"mismatches", kCount, &Row::mismatches},
          {"rtol", &Row::relative},
          {"atol", &Row::absolute},
          {"max_abs_error", &Row::worst_absolute},
          {"max_rel_error", &Row::worst_relative},
          {"first", first_mismatch},
          {"launches", [](const Row& row) { return list_of(row.launches); }},
          {"passes", [](const Row& row) { return list_of(row.passes); }},
          {"blocks", [](const Row& row) { return list_of(row.blocks); }},
          {"warps", mismatched_warps},
          {"elements", mismatched_elements}};
}

std::string place_text(const PlacedValue& spot) {
  const DumpRow& row = spot.row;
  const DumpSite& site = *row.site;
  std::string text = pass_text(row);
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

/// Warps that have their mismatches in the same lanes share a line.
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

std::string mismatches_text(const Comparison& result, const PlacedValue& first) {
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

}  // namespace

void write_dump_values(const DumpSet& set, const Style& style, bool hex, const Sink& write) {
  if (is_for_people(style.format)) {
    write_dump_grids(set, style, hex, write);
    return;
  }
  Document document;
  document.table(style.format == Format::kCsv ? table_of_values(set, hex)
                                              : table_of_calls(set, hex));
  write_document(document, style, write);
}

Document dump_summary_document(std::span<const DumpSummary> sites, bool statistics, bool hex) {
  ColumnList<DumpSummary> columns = summary_columns();
  if (statistics) {
    columns = columns.showing_only({"label", "type", "values", "SOURCE"}) +
              statistics_columns(hex).within<DumpSummary>(&DumpSummary::statistics);
  }
  Document document;
  document.table(columns, std::span(sites), {.is_main = true, .whole_labels = true});
  return document;
}

Document non_finite_document(const NonFiniteValues& found, bool hex, Format format) {
  const std::string searched = counted(found.searched, "value", "values");
  std::vector<PlacedValue> rows;
  Document document;
  if (found.first) {
    const DumpSite& site = *rows.emplace_back(*found.first).row.site;
    document.sentence(fmt::format("{} at {} is {} in {}.", literal(site.label),
                                  source_text(site.file, site.line),
                                  value_text(found.first->value, hex), place_text(*found.first)));
    document.sentence(fmt::format("NaN or infinite: {} of {}.", count_text(found.count), searched));
  } else {
    document.sentence(fmt::format("No NaN or infinity among {}.", searched));
  }
  document.table(spot_columns(hex, format), std::move(rows), {.is_main = true, .is_shown = false});
  return document;
}

Document comparison_document(std::span<const Comparison> comparisons) {
  Document document;
  document.table(comparison_columns(), std::span(comparisons), {.is_main = true});
  for (const Comparison& result : comparisons) {
    const std::string values = counted(result.compared, "value", "values");
    const std::string rule =
        result.by_bits ? "bit for bit"
                       : fmt::format("rtol {:.3g}, atol {:.3g}", result.relative, result.absolute);
    document.sentence(
        fmt::format("{} {} {}: {} ({}).", literal(result.label),
                    result.first ? "differs from" : "matches", literal(result.reference),
                    result.first ? count_text(result.mismatches) + " of " + values : values, rule));
    std::string details = result.first ? mismatches_text(result, *result.first) : "";
    if (result.worst_absolute > 0) {
      details += line("error", fmt::format("at most {:.3g} absolute, {:.3g} relative",
                                           result.worst_absolute, result.worst_relative));
    }
    document.lines(std::move(details));
  }
  return document;
}

}  // namespace kerntap::tool
