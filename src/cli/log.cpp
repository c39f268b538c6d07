#include <algorithm>
#include <csignal>
#include <span>
#include <thread>

#include "cli/commands.hpp"
#include "cli/options/filters.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/support/latest_trace.hpp"
#include "cli/support/launch_feed.hpp"
#include "cli/support/output.hpp"
#include "cli/support/suggestions.hpp"
#include "cli/support/ticker.hpp"
#include "features/common/notices.hpp"
#include "features/log/builds.hpp"
#include "query/loss.hpp"

namespace kerntap::tool {

namespace {

struct LogOptions {
  std::string trace;
  Style style;
  Criteria criteria;
  Topics topics;
  std::optional<size_t> last;
  bool follow = false;
  bool builds = false;
};

volatile std::sig_atomic_t interrupted = 0;

void print_builds(const read::Trace& trace, const LogOptions& options) {
  const Filter filter(options.criteria);
  std::vector<ProcessBuild> builds;
  for (const auto& process : trace.processes()) {
    for (const read::Build& build : process->catalog().builds()) {
      if (filter.admits(*process, build)) {
        builds.push_back({process.get(), &build});
      }
    }
  }
  std::ranges::stable_sort(builds, {}, [](const auto& entry) { return entry.build->start_ns; });
  const size_t shown = std::min(builds.size(), options.last.value_or(builds.size()));
  Style style = options.style;
  style.width = terminal_width(stdout);
  write_to(stdout, builds_text(std::span(builds).last(shown), style));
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

int log(const LogOptions& options) {
  read::Trace trace(choose_trace(options.trace));
  bool empty = false;
  if (options.builds) {
    print_builds(trace, options);
  } else {
    empty = !print_launches(trace, options);
    tell_unmatched(trace, options.criteria.names);
  }
  tell(notices(trace, measure_loss(trace), empty));
  return 0;
}

}  // namespace

Action define_log(CLI::App& command) {
  const auto stored = std::make_shared<LogOptions>();
  LogOptions& options = *stored;
  add_trace(command, options.trace);
  add_style(command, options.style, {{"jsonl", Format::kJsonLines}});
  add_filters(command, options.criteria, options.last);
  auto* events =
      add_quantity(command, "--events", options.topics, topics_in,
                   "Launches, compiles and memory: kernel, jit, mem or all; kernel by default")
          ->type_name("LIST")
          ->join(',');
  auto* follow =
      command.add_flag("--follow", options.follow, "Go on printing until the program ends");
  command
      .add_flag("--builds", options.builds,
                "List program builds instead, with their source and log")
      ->excludes(follow, events);
  return [stored] { return log(*stored); };
}

}  // namespace kerntap::tool
