// `report --format html`: it gathers what the other commands would find.
#include <algorithm>

#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "cli/output.hpp"
#include "render/page.hpp"

namespace kerntap::cli {
namespace {

bool may_have_broken(const analysis::Summary& summary) {
  return summary.calls.unknown > 0 ||
         std::ranges::any_of(summary.processes, [](const analysis::ProcessSummary& row) {
           return row.ending.is_failure() || row.process->catalog().fault();
         });
}

std::vector<analysis::LabelMaps> map_dumps(analysis::DumpRows& rows, const ReportOptions& options) {
  constexpr size_t kMostLabels = 100;
  constexpr size_t kCellsOfPage = 250'000;
  constexpr size_t kMostCellsOfMap = 32'768;
  const std::set<std::string> labels = rows.labels();
  const size_t cells = kCellsOfPage / std::clamp<size_t>(labels.size(), 1, kMostLabels);
  const analysis::MapLimits limits{std::min(cells, kMostCellsOfMap), cells};

  std::vector<analysis::LabelMaps> maps;
  const auto map = [&](const std::string& label, const analysis::Reference* reference) {
    if (maps.size() < kMostLabels &&
        std::ranges::find(maps, label, &analysis::LabelMaps::label) == maps.end()) {
      maps.push_back(
          analysis::map_label(rows, label, reference, options.reference.tolerance, limits));
    }
  };
  if (options.reference.is_given()) {
    for_each_reference(
        rows, options.compared_label, options.reference,
        [&map](const std::string& label, const auto& reference) { map(label, &reference); });
  }
  const read::Step step("drawing the dumps", labels.size());
  for (const std::string& label : labels) {
    map(label, nullptr);
    ++read::meter.done;
  }
  return maps;
}

}  // namespace

std::string report_page(read::Trace& trace, const analysis::Summary& summary,
                        const ReportOptions& options) {
  render::PageContents contents{.summary = &summary, .dump_labels = trace.dump_labels().size()};
  // First, since a reference that does not fit ends the command.
  std::optional<analysis::DumpRows> rows;
  if (contents.dump_labels > 0 || options.reference.is_given()) {
    contents.dumps = map_dumps(rows.emplace(trace), options);
  }
  std::optional<Examination> examination;
  if (may_have_broken(summary)) {
    const analysis::Blame& blame =
        examination.emplace(trace.folder(), Examination::wait_a_second).blame();
    contents.blame = blame.cause > analysis::Cause::kRunning ? &blame : nullptr;
  }
  contents.profiles = analysis::profile_kernels(trace, options.peaks);
  contents.models = analysis::plot_models(trace);
  contents.timeline = analysis::make_timeline(trace);
  read::CallSites sites;
  std::string page = render::page_text(contents, trace, options.style.names, sites);
  tell_problems(sites);
  return page;
}

}  // namespace kerntap::cli
