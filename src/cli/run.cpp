// `kerntap run` records a program, and prints a summary when it ends.
#include <fmt/core.h>

#include <csignal>
#include <cstring>
#include <future>
#include <memory>
#include <thread>

#include "cli/commands.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/options/recording.hpp"
#include "cli/options/view.hpp"
#include "cli/support/capture_news.hpp"
#include "cli/support/latest_trace.hpp"
#include "cli/support/output.hpp"
#include "cli/support/run_output.hpp"
#include "cli/support/ticker.hpp"
#include "run/child.hpp"
#include "run/failure.hpp"
#include "run/folder/new_trace.hpp"
#include "run/folder/trace_folder.hpp"
#include "run/leftovers.hpp"
#include "run/sampler/sampler.hpp"

namespace kerntap::tool {

namespace {

namespace fs = std::filesystem;

/// Nothing that goes wrong with kerntap's own output may change how the run ends.
template <typename Print>
void print_or_tell(Print print) {
  try {
    print();
  } catch (const std::bad_alloc&) {
    tell("ran out of memory while reading the trace; the program and its trace are not affected");
  } catch (const std::exception& error) {
    tell(error.what());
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
    try {
      trace.note_repeat();
      child.emplace(options.command, environment);
    } catch (const Failure& failure) {
      tell(failure.what());
      break;
    }
  }
  return {.exit_code = kExitRunFailed};
}

/// Makes or joins the trace, and returns the program's environment. One rank that fails ends its
/// whole job, so a rank that cannot record runs its program all the same.
Environment prepare_trace(std::unique_ptr<NewTrace>& trace, const RunOptions& options,
                          const RecordingPlan& plan, const std::optional<Job>& job) {
  try {
    trace =
        std::make_unique<NewTrace>(options.record.output, options.record.force, plan.manifest, job);
    if (const auto& warning = trace->warning()) {
      tell(*warning);
    }
    return recording_environment(plan, trace->folder(), job);
  } catch (const FolderTaken&) {
    throw;
  } catch (const std::runtime_error& error) {
    if (!job) {
      throw;
    }
    tell(fmt::format("rank {} runs without being recorded: {}", job->task, error.what()));
    execute_in_place(options.command);
  }
}

sampler::Settings sampler_settings(const RecordOptions& options, const std::optional<Job>& job) {
  return {.task = job ? std::optional(job->task) : std::nullopt,
          .process_bytes = options.keep_last_bytes.value_or(
              options.max_bytes.value_or(format::kDefaultKeepLastBytes)),
          .keeps_last = options.keep_last_bytes || !options.max_bytes,
          .wants_native_frames = options.stacks};
}

/// Runs the program. Meanwhile it samples that, and prints what the options ask for.
Ending record(const RunOptions& options, const NewTrace& trace, const Environment& environment,
              const std::optional<Job>& job, const RunOutput& output) {
  std::promise<void> ended;
  std::vector<std::jthread> followers;
  std::optional<Child> child;
  try {
    child.emplace(options.command, environment);
  } catch (const std::exception&) {
    trace.discard();
    throw;
  }
  Child::ignore_here(SIGPIPE);
  sweep_progress_pages();
  if (!job || job->task == 0) {
    print_or_tell([&] { remember_latest_trace(trace.folder()); });
  }
  std::optional<sampler::Sampler> sampler;
  if (!options.record.no_lines && !options.record.light) {
    print_or_tell([&] { sampler.emplace(trace.folder(), sampler_settings(options.record, job)); });
  }
  // Each follower has a thread of its own, so that signals are passed on even while standard error
  // is blocked.
  const auto follow = [&, until = ended.get_future().share()](auto print) {
    const auto work = [&, print, until] { print_or_tell([&] { (output.*print)(until); }); };
    print_or_tell([&] { followers.emplace_back(work); });
  };
  follow(&RunOutput::print_full_file);
  if (options.live) {
    follow(&RunOutput::print_live);
  }
  if (options.hang_after_ns) {
    follow(&RunOutput::print_hangs);
  }
  const Ending ending = wait_for_runs(child, options, trace, environment);
  ended.set_value();
  return ending;
}

int run(const RunOptions& options) {
  if (options.command.empty()) {
    throw Failure("run needs a program: kerntap run [OPTIONS] -- PROGRAM [ARGUMENTS...]");
  }
  RecordingPlan plan =
      plan_recording(options.record, options.command, find_executable(options.command.front()));
  const CapturePlan captures = plan_captures(options.captures, plan);
  plan.capture_orders = captures.orders;
  tell(plan.warnings);
  const std::optional<Job> job = current_job();
  if (job && job->tasks != 1 && options.repeat > 1) {
    tell("with --repeat, the ranks of a job share no trace, and each needs its own -o");
  }
  const std::optional<Job> shared = options.repeat == 1 ? job : std::nullopt;
  std::unique_ptr<NewTrace> trace;
  const Environment environment = prepare_trace(trace, options, plan, shared);
  const fs::path folder = trace->folder();
  const auto task = shared ? std::optional(shared->task) : std::nullopt;
  const RunOutput output(folder, options, task);
  const Ending ending = record(options, *trace, environment, shared, output);

  const Ticker ticker;
  print_or_tell([&] {
    wait_for_lingering_locks(folder);
    adopt_progress_pages(folder);
    trim_dump_buffers(folder);
  });
  if (options.record.stacks || !options.record.no_lines) {
    print_or_tell([&] { save_symbols(folder, task); });
  }
  print_or_tell([&] {
    const bool is_last = trace->slot() == nullptr || trace->slot()->leave();
    trace.reset();
    if (is_last) {
      output.print_summary();
    }
    output.print_blame(ending, is_last);
    if (is_last && captures.orders) {
      tell_of_captures(folder, captures.requests, options.quiet);
    }
  });
  if (ending.signal == 0) {
    return ending.exit_code;
  }
  // When a launcher ends a whole job it says so itself, and each rank need not repeat it.
  if (!shared || !ending.was_told_to_stop) {
    tell(fmt::format("{}{} was killed by signal {} ({})", options.command.front(),
                     shared ? fmt::format(" of rank {}", shared->task) : "", ending.signal,
                     strsignal(ending.signal)));
  }
  if (ending.signal == SIGINT && ending.interrupted_at_terminal) {
    std::raise(SIGINT);  // A shell leaves its loop only if the command died of the signal.
  }
  return 128 + ending.signal;
}

/// `--live` is a flag, so that the word after it is the program. A list needs an equals sign.
void add_live(CLI::App& command, std::optional<Topics>& live) {
  const auto store = [&live](const std::string& list) {
    if (list == "true" || list == "1" || list == "on" || list == "yes") {
      live.emplace();
    } else if (list == "false" || list == "0" || list == "off" || list == "no") {
      live.reset();
    } else {
      live = topics_in(list);
    }
  };
  add_parsed(command, "--live", store,
             "Print launches to standard error as they happen; --live=kernel,jit,mem,calls chooses "
             "among launches, compiles, memory and host calls")
      ->expected(0)
      ->take_last();
}

}  // namespace

Action define_run(CLI::App& command, const std::vector<std::string>& program) {
  const auto stored = std::make_shared<RunOptions>();
  RunOptions& options = *stored;
  command.prefix_command();
  add_record_options(command, options.record);
  add_capture_options(command, options.captures);
  add_live(command, options.live);
  command.add_flag("-q,--quiet", options.quiet, "Print no summary, only warnings");
  add_quantity(command, "--hang-after", options.hang_after_ns, parse_patience_ns,
               "Print the blame when a launch has made no progress for this long")
      ->type_name("SECONDS");
  add_quantity(command, "--repeat", options.repeat, parse_runs,
               "Run it N times into the one trace, so that `diff` can tell change from noise")
      ->type_name("N");
  add_style(command, options.style);
  add_view(command, options.view);

  return [stored, &program] {
    stored->command = program;
    return run(*stored);
  };
}

}  // namespace kerntap::tool
