#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <future>
#include <set>
#include <thread>

#include "analysis/stalls.hpp"
#include "analysis/summary.hpp"
#include "cli/child.hpp"
#include "cli/commands.hpp"
#include "cli/dump_buffers.hpp"
#include "cli/examination.hpp"
#include "cli/failure.hpp"
#include "cli/latest_trace.hpp"
#include "cli/launch_feed.hpp"
#include "cli/lingering_locks.hpp"
#include "cli/new_trace.hpp"
#include "cli/output.hpp"
#include "cli/progress_pages.hpp"
#include "render/notices.hpp"
#include "render/report.hpp"
#include "render/units.hpp"

namespace kerntap::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kRowsInSummary = 15;

/// Nothing that goes wrong with kerntap's own output may change how the run ends.
template <typename Print>
void print_or_tell(Print print) {
  try {
    print();
  } catch (const std::exception& error) {
    tell(error.what());
  }
}

using Ended = std::shared_future<void>;

bool goes_on(const Ended& ended, std::chrono::milliseconds pause) {
  return ended.wait_for(pause) == std::future_status::timeout;
}

void print_live(const fs::path& folder, const RunOptions& options, const Ended& ended) {
  read::Trace trace(folder);
  LaunchFeed feed(trace, {}, options.live.value_or(Topics()), {.names = options.style.names}, true,
                  stderr);
  feed.follow([&ended] { return goes_on(ended, kFollowPause); });
}

/// Adds the suspects to `told`, and returns whether any was not there.
bool has_new_suspect(const analysis::Blame& blame, std::set<uint64_t>& told) {
  const size_t before = told.size();
  for (const read::Launch* suspect : blame.suspects) {
    told.insert(suspect->id);
  }
  return told.size() > before;
}

void print_hangs(const fs::path& folder, const RunOptions& options, const Ended& ended) {
  using Clock = std::chrono::steady_clock;
  read::Trace trace(folder);
  analysis::StallWatch watch(trace, options.hang_after_ns.value_or(0));
  std::set<uint64_t> told;  // One hung launch can stall several streams, one after another.
  while (goes_on(ended, kFollowPause)) {
    const std::optional<int64_t> rest_ns = watch.look();
    if (!rest_ns) {
      continue;
    }
    Clock::time_point last_read = Clock::now();
    const Examination examination(folder, [&] {
      ended.wait_for(std::chrono::nanoseconds(*rest_ns));
      last_read = Clock::now();
    });
    if (examination.blame().cause < analysis::Cause::kHang) {
      // Each examination reads the whole trace, and must stay a small part of the time.
      watch.retry_after(std::chrono::nanoseconds(10 * (Clock::now() - last_read)).count());
    } else if (has_new_suspect(examination.blame(), told) && goes_on(ended, {})) {
      tell(fmt::format("a launch has made no progress for {}; the program is left running",
                       render::duration_text(options.hang_after_ns)));
      examination.print(stderr, {.names = options.style.names});
    }
  }
}

/// Prints it if the program crashed, a device faulted, or a bad end found launches in flight.
void print_blame(const fs::path& folder, const RunOptions& options, const Ending& ending) {
  const auto has_faulted = [](const auto& process) {
    return process->catalog().fault().has_value();
  };
  if (ending.signal == 0 && ending.exit_code == 0 &&
      std::ranges::none_of(read::Trace(folder).processes(), has_faulted)) {
    return;
  }
  const Examination examination(folder, {});
  if (!examination.blame().suspects.empty() ||
      examination.blame().cause >= analysis::Cause::kCrash) {
    write_to(stderr, "\n");
    examination.print(stderr, {.names = options.style.names});
  }
}

void print_summary(const fs::path& folder, const RunOptions& options) {
  read::Trace trace(folder);
  if (options.quiet) {
    const bool empty = read::TraceReader(trace).next() == nullptr;
    tell(render::notices(trace, analysis::measure_loss(trace), empty));
    return;
  }
  render::Style style = options.style;
  style.width = terminal_width(stderr);
  write_to(stderr, (style.format == render::Format::kTable ? "\n" : "") +
                       render::report_text(analysis::summarize(trace, options.view), style,
                                           kRowsInSummary));
}

/// Replaces `child` by the next run's. Returns false if there can be none.
bool start_again(std::optional<Child>& child, const RunOptions& options, const NewTrace& trace,
                 const Environment& environment) {
  try {
    trace.note_repeat();
    child.emplace(options.command, environment);
    return true;
  } catch (const Failure& failure) {
    tell(failure.what());
    return false;
  }
}

/// Waits for `child`, and starts it again as often as is asked for, unless a run ends badly.
Ending wait_for_runs(std::optional<Child>& child, const RunOptions& options, const NewTrace& trace,
                     const Environment& environment) {
  for (uint64_t done = 1; child; ++done) {
    const Ending ending = child->wait();
    Child::ignore_here(SIGXFSZ);
    trace.note_ending(ending);
    if (done == options.repeat) {
      return ending;
    }
    if (ending.signal != 0 || ending.exit_code != 0 || ending.was_told_to_stop) {
      tell(fmt::format("stopped after run {} of {}", done, options.repeat));
      return ending;
    }
    if (!start_again(child, options, trace, environment)) {
      break;
    }
  }
  return {.exit_code = kExitRunFailed};
}

Ending record(const RunOptions& options, const NewTrace& trace, const read::Manifest& manifest) {
  std::promise<void> ended;
  std::vector<std::jthread> followers;
  std::optional<Child> child;
  Environment environment;
  try {
    environment = recording_environment(options.record, manifest, trace.folder());
    child.emplace(options.command, environment);
  } catch (const std::exception&) {
    trace.discard();
    throw;
  }
  Child::ignore_here(SIGPIPE);
  remember_latest_trace(trace.folder());
  // On threads of their own, so that signals get through while standard error is blocked.
  const auto follow = [&, until = ended.get_future().share()](auto print) {
    followers.emplace_back(
        [&, print, until] { print_or_tell([&] { print(trace.folder(), options, until); }); });
  };
  if (options.live) {
    follow(print_live);
  }
  if (options.hang_after_ns) {
    follow(print_hangs);
  }
  const Ending ending = wait_for_runs(child, options, trace, environment);
  ended.set_value();
  return ending;
}

}  // namespace

int run(const RunOptions& options) {
  if (options.command.empty()) {
    throw Failure("run needs a program: kerntap run [OPTIONS] -- PROGRAM [ARGUMENTS...]");
  }
  const read::Manifest manifest =
      plan_recording(options.record, options.command, find_executable(options.command.front()));
  std::optional<NewTrace> trace(std::in_place, options.record.output, options.record.force,
                                manifest);
  const fs::path folder = trace->folder();
  const Ending ending = record(options, *trace, manifest);
  trace.reset();

  wait_for_lingering_locks(folder);
  adopt_progress_pages(folder);
  print_or_tell([&] { trim_dump_buffers(folder); });
  print_or_tell([&] {
    print_summary(folder, options);
    print_blame(folder, options, ending);
  });
  if (ending.signal == 0) {
    return ending.exit_code;
  }
  tell(fmt::format("{} was killed by signal {} ({})", options.command.front(), ending.signal,
                   strsignal(ending.signal)));
  if (ending.signal == SIGINT && ending.interrupted_at_terminal) {
    std::raise(SIGINT);  // A shell leaves its loop only if the command died of the signal.
  }
  return 128 + ending.signal;
}

}  // namespace kerntap::cli
