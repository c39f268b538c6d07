#include <array>

#include "features/dumps/dump_results.hpp"
#include "features/dumps/dump_text.hpp"
#include "output/record_stream.hpp"

namespace kerntap::tool {
namespace {

Record site_record(const DumpSite& site) {
  return {{"label", site.label},
          {"kind", kind_name(site.kind)},
          {"type", format::dump_type_name(site.type)},
          {"file", text_or_null(site.file)},
          {"line", site.line}};
}

Record summary_record(const DumpSummary& summary, bool with_statistics, bool hex) {
  const Record record = joined(site_record(*summary.site), {{"launches", summary.origins.size()},
                                                            {"passes", summary.passes},
                                                            {"blocks", summary.blocks},
                                                            {"threads", summary.threads},
                                                            {"elements", summary.elements},
                                                            {"values", summary.values}});
  const DumpStatistics& statistics = summary.statistics;
  const auto value = [hex](const std::optional<read::DumpValue>& known) {
    return known ? value_of(*known, hex) : Value();
  };
  return !with_statistics ? record
                          : joined(record, {{"min", value(statistics.least)},
                                            {"max", value(statistics.greatest)},
                                            {"mean", statistics.average()},
                                            {"std", statistics.deviation()},
                                            {"zeros", statistics.zeros},
                                            {"nans", statistics.nans},
                                            {"infinities", statistics.infinities}});
}

Record comparison_record(const Comparison& result) {
  List elements;
  for (size_t element = 0; element < result.elements.size(); ++element) {
    if (result.elements[element]) {
      elements.emplace_back(element);
    }
  }
  const auto warp_record = [](const auto& warp) {
    return Record{{"warp", warp.first}, {"lanes", list_of(warp.second)}};
  };
  Value first;
  if (result.first) {
    first = joined(spot_record(*result.first, result.by_bits),
                   {{"expected", value_of(result.expected, result.by_bits)}});
  }
  return {{"label", result.label},
          {"reference", result.reference},
          {"match", result.mismatches == 0},
          {"compared", result.compared},
          {"mismatches", result.mismatches},
          {"rtol", result.relative},
          {"atol", result.absolute},
          {"max_abs_error", result.worst_absolute},
          {"max_rel_error", result.worst_relative},
          {"first", std::move(first)},
          {"launches", list_of(result.launches)},
          {"passes", list_of(result.passes)},
          {"blocks", list_of(result.blocks)},
          {"warps", records_of(result.lanes_by_warp, warp_record)},
          {"elements", std::move(elements)}};
}

}  // namespace

Record row_record(const DumpRow& row) {
  const DumpOrigin& origin = *row.origin;
  const auto on_device = [&row](Value value) {
    return row.site->kind != KERNTAP_DUMP_HOST ? std::move(value) : Value();
  };
  return joined(site_record(*row.site),
                {{"pid", origin.process->pid()},
                 {"launch", origin.id},
                 {"kernel", origin.launch ? Value(origin.launch->kernel().name) : Value()},
                 {"pass", row.pass},
                 {"block", on_device(row.block)},
                 {"block_index", on_device(list_of(row.block_index()))},
                 {"thread", on_device(row.thread)},
                 {"warp", on_device(row.warp())},
                 {"lane", on_device(row.lane())},
                 {"rank", origin.process->rank()}});
}

Record spot_record(const DumpSpot& spot, bool hex) {
  return joined(row_record(spot.row),
                {{"element", spot.element}, {"value", value_of(spot.value, hex)}});
}

Columns spot_columns() {
  static constexpr auto kColumns = std::to_array<std::string_view>(
      {"label", "type", "file", "line", "pid", "launch", "pass", "block", "thread", "warp", "lane",
       "element", "value", "rank"});
  return kColumns;
}

std::string dump_summary_records(std::span<const DumpSummary> sites, bool statistics, Format format,
                                 bool hex) {
  std::vector<Record> records;
  for (const DumpSummary& site : sites) {
    records.push_back(summary_record(site, statistics, hex));
  }
  const DumpSite none{.kind = KERNTAP_DUMP_HOST, .type = KERNTAP_TYPE_BOOL};
  return records_text(format, keys_of(summary_record({.site = &none}, statistics, hex)), records);
}

std::string non_finite_records(const NonFinite& found, Format format, bool hex) {
  std::vector<Record> records;
  if (found.first) {
    records.push_back(spot_record(*found.first, hex));
  }
  return records_text(format, spot_columns(), records);
}

std::string comparison_records(std::span<const Comparison> comparisons, Format format) {
  std::vector<Record> records;
  for (const Comparison& comparison : comparisons) {
    records.push_back(comparison_record(comparison));
  }
  return records_text(format, keys_of(comparison_record({})), records);
}

}  // namespace kerntap::tool
