// `report --format html`: it gathers what the other commands would find.
#include <algorithm>
#include <ranges>

#include "cli/report_page.hpp"
#include "cli/support/examination.hpp"
#include "cli/support/output.hpp"
#include "export/html/page.hpp"

namespace kerntap::tool {
namespace {

bool may_have_broken(const Summary& summary) {
  return summary.calls.unknown > 0 ||
         std::ranges::any_of(summary.processes, [](const ProcessSummary& row) {
           return row.ending.is_failure() || row.process->catalog().fault();
         });
}

std::vector<LabelMaps> map_dumps(DumpRows& rows, const ReportOptions& options) {
  constexpr size_t kMostLabels = 100;
  constexpr size_t kCellsOfPage = 250'000;
  constexpr size_t kMostCellsOfMap = 32'768;
  const std::set<std::string> labels = rows.labels();
  const size_t cells = kCellsOfPage / std::clamp<size_t>(labels.size(), 1, kMostLabels);
  const MapLimits limits{std::min(cells, kMostCellsOfMap), cells};

  // Past the limit, a label with something wrong takes the place of one without.
  std::set<std::string> not_finite;
  if (labels.size() > kMostLabels) {
    for (const DumpSummary& site : summarize_dumps(rows, {}, true)) {
      if (site.statistics.nans + site.statistics.infinities > 0) {
        not_finite.insert(site.site->label);
      }
    }
  }
  std::vector<LabelMaps> maps;
  std::set<std::string> seen;
  const auto map = [&](const std::string& label, const Reference* reference) {
    const auto fine = std::ranges::find(maps | std::views::reverse, false, &LabelMaps::has_trouble);
    const bool may_replace =
        fine != maps.rend() && (reference != nullptr || not_finite.contains(label));
    if (seen.contains(label) || (maps.size() == kMostLabels && !may_replace)) {
      return;
    }
    auto own = map_label(rows, label, reference, options.reference.tolerance, limits);
    seen.insert(label);  // Only now, so that one whose reference does not fit is drawn without it.
    if (maps.size() == kMostLabels && own.has_trouble()) {
      maps.erase(std::prev(fine.base()));
    }
    if (maps.size() < kMostLabels) {
      maps.push_back(std::move(own));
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

std::string report_page(read::Trace& trace, const Summary& summary, const ReportOptions& options) {
  PageContents contents{.summary = &summary, .dump_labels = trace.dump_labels().size()};
  // First, since a reference that fits no label ends the command.
  std::optional<DumpRows> rows;
  if (contents.dump_labels > 0 || options.reference.is_given()) {
    contents.dumps = map_dumps(rows.emplace(trace), options);
  }
  std::optional<Examination> examination;
  if (may_have_broken(summary)) {
    const Blame& blame = examination.emplace(trace.folder(), Examination::wait_a_second).blame();
    contents.blame = blame.cause > Cause::kRunning ? &blame : nullptr;
  }
  const auto latest = [&trace]() -> read::Trace& {
    if (trace.is_being_overwritten()) {
      trace.update();
    }
    return trace;
  };
  contents.profiles = profile_kernels(latest(), options.peaks);
  contents.models = plot_models(latest());
  contents.timeline = make_timeline(latest(), summary.processes);
  read::CallSites sites;
  std::string page = page_text(contents, trace, options.style.names, sites);
  tell_problems(sites);
  return page;
}

}  // namespace kerntap::tool
