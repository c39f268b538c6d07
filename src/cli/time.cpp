// `kerntap time` has a job that runs in light mode time its launches for a while, and saves them.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "cli/commands.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/options/view.hpp"
#include "cli/support/interruption.hpp"
#include "cli/support/latest_trace.hpp"
#include "cli/support/output.hpp"
#include "features/common/notices.hpp"
#include "features/report/report.hpp"
#include "output/units.hpp"
#include "query/timed_stretch.hpp"
#include "run/failure.hpp"
#include "run/folder/new_trace.hpp"
#include "run/folder/trace_folder.hpp"
#include "run/snapshot.hpp"
#include "run/timing_request.hpp"

namespace kerntap::tool {
namespace {

using namespace std::chrono_literals;
using Processes = std::vector<read::Process*>;

struct TimeOptions {
  std::string trace;
  std::string output;
  bool force = false;
  int64_t duration_ns = 2'000'000'000;
  std::optional<uint64_t> steps;
  Style style;
  View view = View::kKernel;
};

/// How long to wait for a first timed launch, and for the times of the last ones.
constexpr int64_t kPatienceNs = 10'000'000'000;

Processes running_processes(const read::Trace& trace) {
  Processes processes = processes_to_time(trace);
  if (!processes.empty()) {
    return processes;
  }
  const read::Manifest manifest = trace.manifest().value_or(read::Manifest());
  const char* reason = "has no process on this host that has launched anything and still runs";
  if (!manifest.light) {
    reason = "was not recorded with --light, so it has its times already; see `kerntap report`";
  } else if (!trace.growing()) {
    reason = "is of a program that has ended; only a running one can be timed";
  }
  throw Failure(fmt::format("{} {}", trace.folder().string(), reason));
}

void check_for_obstacles(const Processes& processes) {
  for (const read::Process* process : processes) {
    for (const read::Note& note : process->catalog().notes()) {
      if (note.code == KERNTAP_NOTE_UNTIMED) {
        throw Failure(
            fmt::format("process {} cannot time its launches: {}", process->pid(), note.detail));
      }
    }
  }
}

/// Follows the job until it has timed as much as was asked for, or cannot go on.
class Timer {
 public:
  /// `step_ns` is about what a step takes, or 0.
  Timer(read::Trace& trace, const Processes& processes, const TimeOptions& options, int64_t step_ns)
      : trace_(trace),
        processes_(processes),
        options_(options),
        patience_ns_(std::max(kPatienceNs + (3 * step_ns), options.duration_ns)) {}

  /// Returns the times within which the launches to save were issued.
  read::Interval wait() {
    std::optional<read::Interval> window;
    while (!window) {
      look();
      window = full_window();
      if (const char* reason = window ? nullptr : reason_to_stop()) {
        if (!stretch_.from_ns) {
          throw Failure(
              fmt::format("no launch was timed, because {}. Only new launches can be timed, and "
                          "not those that are already in a queue",
                          reason));
        }
        tell(fmt::format("less was timed than you asked for, because {}", reason));
        window = {*stretch_.from_ns, stretch_.last_issue_ns + 1};
      }
    }
    const int64_t deadline_ns = trace_.updated_ns() + kPatienceNs;
    while (stretch_.settled_ns < window->end_ns && is_running() &&
           trace_.updated_ns() < deadline_ns) {
      look();
    }
    if (stretch_.settled_ns < window->end_ns && is_running()) {
      tell(
          fmt::format("some launches have still not finished, and so have no times; if the program "
                      "hangs, try `kerntap blame {}`",
                      trace_.folder().string()));
    }
    return *window;
  }

 private:
  [[nodiscard]] bool is_running() const {
    return std::ranges::any_of(processes_, &read::Process::alive);
  }

  /// Reading must stay a small part of the time, since it takes a core from the job.
  void look() {
    const auto spent = std::chrono::steady_clock::now() - woke_;
    std::this_thread::sleep_for(std::max<std::chrono::nanoseconds>(100ms, 4 * spent));
    woke_ = std::chrono::steady_clock::now();
    trace_.update();
    check_for_obstacles(processes_);
    stretch_ = find_timed_stretch(processes_, asked_ns_);
  }

  [[nodiscard]] const char* reason_to_stop() const {
    if (is_interrupted()) {
      return "the command was interrupted";
    }
    if (!is_running()) {
      return "the program ended";
    }
    return trace_.updated_ns() - progress_ns_ > patience_ns_
               ? "the program has stopped launching (if it hangs, try `kerntap blame`)"
               : nullptr;
  }

  std::optional<read::Interval> full_window() {
    if (!stretch_.from_ns) {
      return std::nullopt;
    }
    const int64_t from_ns = *stretch_.from_ns;
    if (!options_.steps) {
      progress_ns_ = trace_.updated_ns();
      return trace_.updated_ns() - from_ns >= options_.duration_ns
                 ? std::optional(read::Interval{from_ns, from_ns + options_.duration_ns})
                 : std::nullopt;
    }
    const StepSpan span =
        first_steps(trace_, processes_, from_ns, *options_.steps).value_or(StepSpan());
    progress_ns_ = span.count > 0 ? span.issue_times.end_ns : progress_ns_;
    return span.count >= *options_.steps ? std::optional(span.issue_times) : std::nullopt;
  }

  read::Trace& trace_;
  const Processes& processes_;
  const TimeOptions& options_;
  int64_t patience_ns_;
  int64_t asked_ns_ = read::now_unix_ns() - trace_.start_unix_ns();
  int64_t progress_ns_ = asked_ns_;
  std::chrono::steady_clock::time_point woke_ = std::chrono::steady_clock::now();
  TimedStretch stretch_;
};

/// Returns the folder of the new trace.
std::filesystem::path save_excerpt(const read::Trace& trace, const Processes& processes,
                                   read::Interval issue_times, const TimeOptions& options) {
  read::Manifest manifest = trace.manifest().value_or(read::Manifest());
  manifest.start_unix_ns = trace.start_unix_ns();
  manifest.job.clear();
  manifest.tasks = 0;
  manifest.excerpt = {.source = std::filesystem::absolute(trace.folder()),
                      .issue_times = issue_times};
  const NewTrace saved(options.output, options.force, manifest);
  try {
    for (const read::Process* process : processes) {
      save_snapshot(*process, saved.folder());
    }
  } catch (const std::exception&) {
    saved.discard();
    throw;
  }
  return saved.folder();
}

/// The same, after it has had the job time its launches. Until then it touches no folder.
std::filesystem::path record_excerpt(read::Trace& trace, const TimeOptions& options) {
  const Processes processes = running_processes(trace);
  check_for_obstacles(processes);
  if (!options.force && std::filesystem::exists(options.output)) {
    vacate(options.output, false);  // This only refuses a folder that is taken.
  }
  const auto loop =
      options.steps ? first_steps(trace, processes, INT64_MIN, UINT64_MAX) : StepSpan();
  if (!loop) {
    throw Failure(trace.folder().string() + " has no step that repeats, so far; use --seconds");
  }
  catch_interruptions();
  const TimingRequest request(processes);
  return save_excerpt(trace, processes, Timer(trace, processes, options, loop->each_ns).wait(),
                      options);
}

int time_job(const TimeOptions& options) {
  read::Trace job(choose_light_job(options.trace));
  read::Trace saved(record_excerpt(job, options));
  remember_latest_trace(saved.folder());
  const Style style = at_terminal_width(options.style);
  print_document(report_document(summarize(saved, options.view), style, kRowsInSummary), style);
  return 0;
}

}  // namespace

Action define_time(CLI::App& command) {
  const auto stored = std::make_shared<TimeOptions>();
  TimeOptions& options = *stored;
  add_trace(command, options.trace);
  auto* seconds = add_quantity(command, "--seconds", options.duration_ns, parse_patience_ns,
                               "Time the launches for this long; 2 seconds by default")
                      ->type_name("SECONDS");
  add_quantity(command, "--steps", options.steps, parse_runs,
               "Time this many of the program's steps")
      ->type_name("N")
      ->excludes(seconds);
  command
      .add_option("-o,--output", options.output,
                  "The folder for the timed launches; kerntap-PROGRAM-N by default")
      ->type_name("TRACE");
  command.add_flag("-f,--force", options.force, "Replace the trace that is there");
  add_style(command, options.style);
  add_view(command, options.view);
  return [stored] { return time_job(*stored); };
}

}  // namespace kerntap::tool
