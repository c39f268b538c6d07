#include "export/html/page.hpp"

#include <algorithm>

#include "export/html/allowance.hpp"
#include "export/html/parts.hpp"
#include "query/scan.hpp"

/// The page without its data, from skeleton.S.
extern "C" const char kerntap_page_skeleton[];  // NOLINT(modernize-avoid-c-arrays)

namespace kerntap::tool {

PageContents scan_for_page(const Selection& selection, const Peaks& peaks,
                           const TimelineLimits& limits) {
  constexpr size_t kMostProfileRows = 4096;  // About as many as the page has room for.
  const read::Trace& trace = selection.trace();
  Summarizer summarizer(selection, View::kPage);
  Profiler profiler(kMostProfileRows, {}, has_origins(trace));
  TimelineCollector timeline(selection, limits);
  SampleCollector samples(trace, kPlotSampleLimits);
  DumpOriginCollector dump_origins(trace);
  constexpr size_t kMostCallPaths = 32'768;
  const bool has_stacks = std::ranges::any_of(
      trace.processes(), [](const auto& process) { return !process->catalog().stacks().empty(); });
  CallTreeCollector calls(has_stacks ? kMostCallPaths : 0);
  scan(selection, "reading the trace", summarizer, profiler, timeline, samples, dump_origins,
       calls);

  PageContents contents{.summary = summarizer.finish(),
                        .profiles = profiler.all_profiles(trace, peaks),
                        .models = plot_models(std::move(samples)),
                        .dump_rows = DumpRows(selection, std::move(dump_origins))};
  contents.timeline = timeline.finish(contents.summary);
  KernelNames names(trace, Names::kDefault);
  contents.calls = calls.finish(names);
  return contents;
}

std::string page_text(const PageContents& contents, Names names) {
  const read::Trace& trace = *contents.summary.trace;
  KernelNames shown(trace, names);
  const html::KernelIndex index(contents.profiles, shown);
  Record data;
  const auto add = [&data](std::string_view key, Value value) {
    data.push_back({key, std::move(value)});
  };
  add("summary", html::summary_data(contents.summary, shown));
  add("blame", contents.blame != nullptr ? html::blame_data(*contents.blame, names) : Value());
  add("kernels", html::kernels_data(contents, index, shown));
  add("timeline", html::timeline_data(contents.timeline, index, trace, names));
  add("flame", html::flame_data(contents.calls));
  add("rooflines", html::roofline_data(contents.profiles, index));
  add("models", html::models_data(contents.models, index));
  add("dumps", html::dumps_data(contents));

  constexpr std::string_view kPlace = "__DATA__";
  std::string page(static_cast<const char*>(kerntap_page_skeleton));
  return page.replace(page.find(kPlace), kPlace.size(), html::script_json(std::move(data)));
}

}  // namespace kerntap::tool
