// All that the commands do with a trace, for tests that damage one.
#pragma once

#include <filesystem>
#include <string>

#include "analysis/blame.hpp"
#include "analysis/summary.hpp"
#include "read/trace_reader.hpp"
#include "render/blame.hpp"
#include "render/builds.hpp"
#include "render/diff.hpp"
#include "render/dump_results.hpp"
#include "render/dump_values.hpp"
#include "render/events.hpp"
#include "render/json.hpp"
#include "render/launch_record.hpp"
#include "render/launch_table.hpp"
#include "render/models.hpp"
#include "render/page.hpp"
#include "render/profile.hpp"
#include "render/report.hpp"

namespace kerntap::test {

inline std::string read_dumps_every_way(read::Trace& trace) {
  using render::Format;
  const render::Style style;
  analysis::DumpRows rows(trace);
  const auto sites = analysis::summarize_dumps(rows, {}, true);
  std::string tables =
      render::dump_summary_table(sites, true, style.width, false) +
      render::non_finite_table(analysis::find_non_finite(rows, {}), style.width, false);
  std::string records = render::dump_summary_records(sites, true, Format::kJson, false);
  const auto add_record = [&records](std::string_view text) { records += text; };
  for (const std::string& label : rows.labels()) {
    const analysis::DumpSet set(rows, {.label = label});
    render::write_dump_values(set, style, false,
                              [&tables](std::string_view text) { tables += text; });
    render::write_dump_values(set, {.format = Format::kJson}, true, add_record);
    try {
      const std::array results = {analysis::compare_dumps(set, {}, {"itself", &set}, {})};
      tables += render::comparison_table(results, style.width);
      if (results[0].compared > 0) {
        render::write_npy(set, analysis::DumpShape::of(set.rows()), false, add_record);
      }
    } catch (const analysis::DumpError& refusal) {
      records += refusal.what();
    }
  }
  return tables;
}

inline std::string decide_every_way(read::Trace& trace) {
  analysis::SampleGroups groups;
  analysis::add_samples(groups, trace, 0);
  std::string tables = render::fits_text(analysis::fit_models(std::move(groups)), {});
  const analysis::Diff diff = analysis::compare_traces(trace, trace);
  std::string records = render::diff_json(diff, {});
  if (const auto profile = analysis::profile_kernel(trace, "*", nullptr, {1e12, 1e11})) {
    tables += render::profile_table(*profile, trace, {});
    records += render::profile_json(*profile, {});
  }
  return tables + render::diff_table(diff, {});
}

inline std::string draw_every_way(read::Trace& trace, const analysis::Blame& blame) {
  const analysis::Summary summary = analysis::summarize(trace, analysis::View::kPage);
  render::PageContents contents{
      .summary = &summary,
      .blame = &blame,
      .profiles = analysis::profile_kernels(trace, {1e12, 1e11}),
      .timeline = analysis::make_timeline(trace, summary.processes, {16, 8, 3}),
      .models = analysis::plot_models(trace),
      .dump_labels = trace.dump_labels().size()};
  analysis::DumpRows rows(trace);
  for (const std::string& label : rows.labels()) {
    contents.dumps.push_back(analysis::map_label(rows, label, nullptr, {}, {16, 64}));
  }
  read::CallSites sites;
  return render::page_text(contents, trace, {}, sites);
}

/// Returns all that would be printed in tables. It may throw TraceError, and nothing else.
inline std::string read_every_way(const std::filesystem::path& folder) {
  using analysis::View;
  const render::Style style;
  read::Trace trace(folder);
  read::CallSites sites;
  std::string tables;
  std::string records;
  render::LaunchTable table(trace, style.names, sites);
  read::TraceReader reader(trace);
  while (const read::Launch* launch = reader.next()) {
    table.append(tables, *launch);
    render::append_json(records, render::launch_record(*launch, style.names, sites));
  }
  std::vector<render::ProcessBuild> builds;
  for (const auto& process : trace.processes()) {
    for (const read::Build& build : process->catalog().builds()) {
      builds.push_back({process.get(), &build});
    }
  }
  tables += render::builds_text(builds, {});
  read::EventReader events(trace);
  while (const read::Event* event = events.next()) {
    tables += render::event_line(*event);
    render::append_json(records, render::event_record(*event));
  }
  for (const View view :
       {View::kKernel, View::kShape, View::kRange, View::kGroup, View::kProcess}) {
    const analysis::Summary summary = analysis::summarize(trace, view);
    tables += render::report_table(summary, style, SIZE_MAX);
    records += render::report_json(summary, style.names) + render::report_csv(summary, style.names);
  }
  const analysis::Blame blame = analysis::find_blame(trace);
  records +=
      render::blame_json(blame, style.names, sites) + render::blame_csv(blame, style.names, sites);
  records += draw_every_way(trace, blame);
  return tables + render::blame_table(blame, style, sites) + read_dumps_every_way(trace) +
         decide_every_way(trace);
}

/// Whether a terminal would take none of it for a command.
inline bool is_plain_text(std::string_view text) {
  return text.find_first_of(std::string_view("\0\a\b\r\x1b\x7f", 6)) == std::string_view::npos;
}

}  // namespace kerntap::test
