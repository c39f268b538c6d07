// All that the commands do with a trace, for tests that damage one.
#pragma once

#include <filesystem>
#include <string>

#include "export/html/page.hpp"
#include "features/blame/blame.hpp"
#include "features/blame/examine.hpp"
#include "features/diff/diff.hpp"
#include "features/dumps/dump_results.hpp"
#include "features/dumps/dump_values.hpp"
#include "features/log/log.hpp"
#include "features/models/models.hpp"
#include "features/report/report.hpp"
#include "features/report/summary.hpp"
#include "features/show/show.hpp"
#include "output/json.hpp"
#include "query/scan.hpp"
#include "read/trace_reader.hpp"

namespace kerntap::test {

inline std::string read_dumps_every_way(read::Trace& trace) {
  using tool::Format;
  const tool::Style style;
  tool::DumpRows rows(trace);
  const auto sites = tool::summarize_dumps(rows, {}, true);
  std::string tables = tool::dump_summary_table(sites, true, style.width, false) +
                       tool::non_finite_table(tool::find_non_finite(rows, {}), style.width, false);
  std::string records = tool::dump_summary_records(sites, true, Format::kJson, false);
  const auto add_record = [&records](std::string_view text) { records += text; };
  for (const std::string& label : rows.labels()) {
    const tool::DumpSet set(rows, {.label = label});
    tool::write_dump_values(set, style, false,
                            [&tables](std::string_view text) { tables += text; });
    tool::write_dump_values(set, {.format = Format::kJson}, true, add_record);
    try {
      const std::array results = {tool::compare_dumps(set, {}, {"itself", &set}, {})};
      tables += tool::comparison_table(results, style.width);
      if (results[0].compared > 0) {
        tool::write_npy(set, tool::DumpShape::of(set.rows()), false, add_record);
      }
    } catch (const tool::DumpError& refusal) {
      records += refusal.what();
    }
  }
  return tables;
}

inline std::string decide_every_way(read::Trace& trace) {
  tool::SampleGroups groups;
  tool::add_samples(groups, trace, 0);
  std::string tables = tool::fits_text(tool::fit_models(std::move(groups)), {});
  const tool::Diff diff = tool::compare_traces(trace, trace);
  std::string records = tool::diff_json(diff, {});
  tool::Profiler profiler;
  tool::scan(tool::Selection(trace), "", profiler);
  if (const auto profile = profiler.leading_profile(trace, {1e12, 1e11})) {
    tool::KernelNames names(trace, {});
    const tool::Document document = tool::profile_document(*profile, names, {});
    tables += tool::document_text(document, {});
    records += tool::document_text(document, {.format = tool::Format::kJson});
  }
  return tables + tool::diff_table(diff, {});
}

inline std::string draw_every_way(read::Trace& trace, const tool::Blame& blame) {
  const tool::Summary summary = tool::summarize(trace, tool::View::kPage);
  tool::PageContents contents{.summary = &summary,
                              .blame = &blame,
                              .profiles = tool::profile_kernels(trace, {1e12, 1e11}),
                              .timeline = tool::make_timeline(trace, summary.processes, {16, 8, 3}),
                              .models = tool::plot_models(trace),
                              .dump_labels = trace.dump_labels().size()};
  tool::DumpRows rows(trace);
  for (const std::string& label : rows.labels()) {
    contents.dumps.push_back(tool::map_label(rows, label, nullptr, {}, {16, 64}));
  }
  read::CallSites sites;
  return tool::page_text(contents, trace, {}, sites);
}

/// Returns all that would be printed in tables. It may throw TraceError, and nothing else.
inline std::string read_every_way(const std::filesystem::path& folder) {
  using tool::View;
  const tool::Style style;
  read::Trace trace(folder);
  read::CallSites sites;
  std::string tables;
  std::string records;
  tool::LaunchTable table(trace, style.names, sites);
  const auto launch_columns = tool::launch_columns(trace, style.names, sites);
  read::TraceReader reader(trace);
  while (const read::Launch* launch = reader.next()) {
    table.append(tables, *launch);
    tool::append_json(records, launch_columns.record(*launch));
  }
  tool::write_launch_batches(tool::Selection(trace), style.names, sites,
                             [&records](std::string_view bytes) { records += bytes; });
  tables += tool::document_text(tool::builds_document(tool::find_builds(trace)), style);
  const auto event_columns = tool::event_columns();
  read::EventReader events(trace);
  while (const read::Event* event = events.next()) {
    tool::event_line(*event).append_to(tables);
    tool::append_json(records, event_columns.record(*event));
  }
  for (const View view :
       {View::kKernel, View::kShape, View::kRange, View::kGroup, View::kProcess}) {
    const tool::Summary summary = tool::summarize(trace, view);
    tables += tool::report_text(summary, style, SIZE_MAX);
    records += tool::report_text(summary, {.format = tool::Format::kJson}, SIZE_MAX);
  }
  const tool::Blame blame = tool::find_blame(trace);
  records += tool::blame_table(blame, {.format = tool::Format::kJson}, sites) +
             tool::blame_table(blame, {.format = tool::Format::kCsv}, sites);
  records += draw_every_way(trace, blame);
  return tables + tool::blame_table(blame, style, sites) + read_dumps_every_way(trace) +
         decide_every_way(trace);
}

/// Whether a terminal would take none of it for a command.
inline bool is_plain_text(std::string_view text) {
  return text.find_first_of(std::string_view("\0\a\b\r\x1b\x7f", 6)) == std::string_view::npos;
}

}  // namespace kerntap::test
