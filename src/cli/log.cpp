// `kerntap log`: lists launches, host calls, events or builds.
#include <algorithm>
#include <thread>

#include "cli/commands.hpp"
#include "cli/options/filters.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/support/interruption.hpp"
#include "cli/support/latest_trace.hpp"
#include "cli/support/launch_feed.hpp"
#include "cli/support/output.hpp"
#include "cli/support/suggestions.hpp"
#include "cli/support/ticker.hpp"
#include "features/common/notices.hpp"
#include "features/log/log.hpp"
#include "output/columnar.hpp"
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
  bool is_columnar = false;
  std::optional<StackFrames> frames;

  /// In CSV, a framework's frames would be nearly all of the file.
  [[nodiscard]] StackFrames stack_frames() const {
    return frames.value_or(style.format == Format::kCsv ? StackFrames::kOwn : StackFrames::kAll);
  }
};

/// In order of time.
std::vector<ProcessBuild> chosen_builds(const read::Trace& trace, const LogOptions& options) {
  std::vector<ProcessBuild> builds = find_builds(trace, options.criteria);
  std::ranges::stable_sort(builds, {}, [](const auto& entry) { return entry.build->start_ns; });
  const size_t shown = std::min(builds.size(), options.last.value_or(builds.size()));
  builds.erase(builds.begin(), builds.end() - static_cast<ptrdiff_t>(shown));
  return builds;
}

/// Returns a function that waits a moment, and then says whether to go on following the trace.
std::function<bool()> start_following(const read::Trace& trace) {
  Ticker::silence();
  // A trace that `kerntap env` made does not say when its last program has run. So if it is still
  // growing, only the user can end the following.
  const bool open_ended = trace.growing() && trace.manifest() && trace.manifest()->command.empty();
  if (open_ended) {
    tell("more programs may join a trace that `kerntap env` made; press Ctrl+C to stop following");
  }
  catch_interruptions();
  return [&trace, open_ended] {
    std::this_thread::sleep_for(kFollowPause);
    return !is_interrupted() && (open_ended || trace.growing());
  };
}

void print_lines(read::Trace& trace, const LogOptions& options) {
  // The selection only lets the reader seek. The feed itself counts the last lines, since those may
  // be events too. A launch that is still to come, or to end, may lie outside any window.
  const bool can_seek = options.topics.kernel && !options.follow;
  const Selection selection(trace, can_seek ? with_patterns(trace, options.criteria) : Criteria(),
                            can_seek ? options.last : std::nullopt);
  // Finding the steps takes a scan of the whole trace, and lines for people do not show them.
  const bool shows_steps = !is_for_people(options.style.format) && !options.follow &&
                           (options.topics.kernel || options.topics.calls);
  LaunchFeed feed(
      trace, options.criteria, options.topics, options.style, options.follow, stdout,
      [&](const read::Process& process) {
        return can_seek ? selection.window(process) : read::Window();
      },
      options.stack_frames(), shows_steps ? &selection.steps() : nullptr);
  {
    const read::Step step = selection.reading("reading the trace");
    feed.print(options.last);
    if (options.follow) {
      feed.follow(start_following(trace));
    }
    feed.finish();
  }
  // A name may also be that of a host call, which is no kernel.
  Criteria of_launches = options.criteria;
  of_launches.names.resize(options.topics.calls ? 0 : of_launches.names.size());
  tell_unmatched(trace, of_launches, feed.has_admitted_launch() || !options.topics.kernel);
  const bool is_empty =
      feed.launches_read() == 0 && (selection.is_everything() || has_no_launch_records(trace));
  tell(notices(trace, measure_loss(trace), is_empty));
}

void follow_to_end(read::Trace& trace) {
  for (const auto goes_on = start_following(trace); goes_on();) {
    trace.update();
  }
}

/// Writes the stream from which Python makes a frame. Python sorts the rows by time and otherwise
/// keeps their order, so events are written first, to come before a launch of the same instant.
void print_columnar(read::Trace& trace, const LogOptions& options) {
  if (options.follow) {
    follow_to_end(trace);
  }
  const Sink sink = [](std::string_view bytes) { write_to(stdout, bytes); };
  const bool has_only_calls = options.topics.calls && !options.topics.kernel;
  AnyColumns all =
      has_only_calls ? AnyColumns() : launch_columns(trace, options.style.names).erased();
  if (options.topics.calls) {
    std::ranges::copy(host_call_columns(trace).erased(), std::back_inserter(all));
  }
  AnyColumns others;
  if (options.builds || options.topics.has_events()) {
    others = options.builds ? build_columns().erased() : event_columns().erased();
  }
  all.insert(all.end(), others.begin(), others.end());
  sink(columnar_schema(all, options.last));

  ColumnarBatch batch(others);
  const auto add = [&](const void* row, int64_t time_ns) {
    batch.add(row, time_ns);
    if (batch.is_full()) {
      sink(batch.take());
    }
  };
  if (options.builds) {
    for (const ProcessBuild& one : chosen_builds(trace, options)) {
      add(&one, one.build->start_ns);
    }
  } else if (options.topics.has_events()) {
    const Filter filter(options.criteria);
    read::EventReader events(trace);
    while (const read::Event* event = events.next()) {
      if (options.topics.has(*event) && filter.admits(*event)) {
        add(event, event->time_ns);
      }
    }
  }
  sink(batch.take());

  if (options.topics.calls) {
    write_host_call_batches(Selection(trace, with_patterns(trace, options.criteria)), sink,
                            options.stack_frames());
  }
  if (options.topics.kernel && !options.builds) {
    const Selection selection(trace, with_patterns(trace, options.criteria), options.last);
    write_launch_batches(selection, options.style.names, sink, options.stack_frames());
    tell_problems(trace);
    tell_unmatched(selection);
  }
  tell(notices(trace, measure_loss(trace), !options.builds && has_no_launch_records(trace)));
}

int log(LogOptions options) {
  if (options.follow && options.criteria.steady) {
    throw Failure(
        "--steady cannot go with --follow, since a step is known only once it has repeated");
  }
  read::Trace trace(choose_trace(options.trace));
  options.criteria = with_steps(trace, with_excerpt(trace, options.criteria));
  if (options.is_columnar) {
    print_columnar(trace, options);
  } else if (options.builds) {
    print_document(builds_document(chosen_builds(trace, options)), options.style);
    tell(notices(trace, measure_loss(trace), false));
  } else {
    print_lines(trace, options);
  }
  return 0;
}

}  // namespace

Action define_log(CLI::App& command) {
  const auto stored = std::make_shared<LogOptions>();
  LogOptions& options = *stored;
  add_trace(command, options.trace);
  add_style(command, options.style);
  add_filters(command, options.criteria, options.last);
  std::vector<std::string_view> kinds(read::kKindNames.begin(), read::kKindNames.end());
  std::ranges::copy_if(read::kHostCallNames, std::back_inserter(kinds),
                       [](std::string_view name) { return name != "copy"; });
  // Host calls have further kinds.
  CLI::Option& kind = *command.get_option("--kind");
  kind.get_validator(0)->active(false);
  kind.check(one_of(kinds));
  add_choice(command, "--frames", options.frames,
             {{"all", StackFrames::kAll}, {"own", StackFrames::kOwn}, {"none", StackFrames::kNone}},
             "The frames in each `stack`; by default all in JSON, and your own in CSV");
  auto* events =
      add_quantity(
          command, "--events", options.topics, topics_in,
          "Launches, compiles and memory: kernel (the default), jit, mem or all; host calls: calls")
          ->type_name("LIST")
          ->join(',');
  auto* follow =
      command.add_flag("--follow", options.follow, "Go on printing until the program ends");
  command
      .add_flag("--builds", options.builds,
                "List program builds instead, with their source and log")
      ->excludes(follow, events);
  // Only the Python module uses this, and an empty group hides it from the help.
  command.add_flag("--columnar", options.is_columnar)->group("");
  return [stored] { return log(*stored); };
}

}  // namespace kerntap::tool
