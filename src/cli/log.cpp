#include <algorithm>
#include <csignal>
#include <span>
#include <thread>

#include "analysis/loss.hpp"
#include "cli/commands.hpp"
#include "cli/latest_trace.hpp"
#include "cli/launch_feed.hpp"
#include "cli/output.hpp"
#include "cli/suggestions.hpp"
#include "cli/ticker.hpp"
#include "render/builds.hpp"
#include "render/notices.hpp"

namespace kerntap::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

void print_builds(const read::Trace& trace, const LogOptions& options) {
  const analysis::Filter filter(options.criteria);
  std::vector<render::ProcessBuild> builds;
  for (const auto& process : trace.processes()) {
    for (const read::Build& build : process->catalog().builds()) {
      if (filter.admits(*process, build)) {
        builds.push_back({process.get(), &build});
      }
    }
  }
  std::ranges::stable_sort(builds, {}, [](const auto& entry) { return entry.build->start_ns; });
  const size_t shown = std::min(builds.size(), options.last.value_or(builds.size()));
  render::Style style = options.style;
  style.width = terminal_width(stdout);
  write_to(stdout, render::builds_text(std::span(builds).last(shown), style));
}

/// Returns whether the trace has any launch, admitted or not.
bool print_launches(read::Trace& trace, const LogOptions& options) {
  LaunchFeed feed(trace, options.criteria, options.topics, options.style, options.follow, stdout);
  const read::Step step = trace.reading();
  feed.print(options.last);
  if (options.follow) {
    Ticker::silence();
    // Nothing says when the programs of a job script are over, unless they were already.
    const bool open_ended =
        trace.growing() && trace.manifest() && trace.manifest()->command.empty();
    if (open_ended) {
      tell(
          "more programs may join a trace that `kerntap env` made; press Ctrl+C to stop following");
    }
    std::signal(SIGINT, [](int /*signal*/) {
      interrupted = 1;
      std::signal(SIGINT, SIG_DFL);
    });
    feed.follow([&] {
      std::this_thread::sleep_for(kFollowPause);
      return interrupted == 0 && (open_ended || trace.growing());
    });
  }
  return feed.finish() > 0;
}

}  // namespace

int log(const LogOptions& options) {
  read::Trace trace(choose_trace(options.trace));
  bool empty = false;
  if (options.builds) {
    print_builds(trace, options);
  } else {
    empty = !print_launches(trace, options);
    tell_unmatched(trace, options.criteria.names);
  }
  tell(render::notices(trace, analysis::measure_loss(trace), empty));
  return 0;
}

}  // namespace kerntap::cli
