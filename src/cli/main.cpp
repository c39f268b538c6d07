// The command line: what each command takes, and how failures end.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <map>

#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "cli/option_kinds.hpp"
#include "cli/output.hpp"
#include "cli/quantities.hpp"
#include "read/vocabulary.hpp"

namespace kerntap::cli {
namespace {

using render::Format;

void add_format(CLI::App& command, Format& format, bool with_lines = false) {
  std::map<std::string, Format> formats = {
      {"table", Format::kTable}, {"csv", Format::kCsv}, {"json", Format::kJson}};
  if (with_lines) {
    formats.emplace("jsonl", Format::kJsonLines);
  }
  add_choice(command, "--format", format, formats, "How to print the result; table by default");
}

void add_style(CLI::App& command, render::Style& style, bool with_lines = false) {
  using render::Names;
  add_format(command, style.format, with_lines);
  add_choice(command, "--names", style.names,
             {{"short", Names::kDefault}, {"full", Names::kFull}, {"mangled", Names::kMangled}},
             "Kernel names; only tables shorten them");
}

void add_view(CLI::App& command, analysis::View& view) {
  using analysis::View;
  add_choice(command, "--by", view,
             {{"kernel", View::kKernel},
              {"shape", View::kShape},
              {"range", View::kRange},
              {"group", View::kGroup}},
             "What the report's rows are; kernel by default");
}

void add_record_options(CLI::App& command, RecordOptions& options) {
  command
      .add_option("-o,--output", options.output, "The trace's folder; kerntap-PROGRAM-N by default")
      ->type_name("TRACE");
  command.add_flag("-f,--force", options.force, "Replace the trace that is there");
  add_list(command, "--taps", options.taps, "The APIs to record; all by default")
      ->check(one_of(tap_names()));
  add_list(command, "--only", options.only,
           "Record only the kernels of these names; * and ? are wildcards")
      ->type_name("NAME");
  command
      .add_option_function<int32_t>(
          "--level",
          [&options](int32_t level) {
            if (level < 0) {
              throw CLI::ValidationError("--level", "the level must be 0 or more");
            }
            options.level = level;
          },
          "Record up to this level: 0 phases, 1 kernels, 2 their inner steps; all by default")
      ->type_name("N");
  command.add_flag("--paused", options.paused,
                   "Record nothing until kerntap_resume() or cudaProfilerStart()");
  command.add_flag("--stacks", options.stacks, "Record where each launch was called from");
  auto* max_size =
      add_quantity(command, "--max-size", options.max_bytes, parse_file_bytes,
                   "Stop recording when a process's file has this size; 4GiB by default")
          ->type_name("SIZE");
  add_quantity(command, "--keep-last", options.keep_last_bytes, parse_file_bytes,
               "Keep only each process's newest launches, in a file of this size")
      ->type_name("SIZE")
      ->excludes(max_size);
  add_quantity(command, "--dump-buffer", options.dump_buffer_bytes, parse_dump_buffer_bytes,
               "Room for the dumps of the kernels that are in flight; 128MiB by default")
      ->type_name("SIZE");
  command.add_flag("--blas-level1", options.blas_level1, "Record BLAS level 1 too");
  command.add_flag("--opencl-arg-info", options.opencl_arg_info,
                   "Add -cl-kernel-arg-info to OpenCL builds, for the arguments' names and types");
  auto* no_driver_calls = command.add_flag(
      "--no-driver-calls", options.no_driver_calls,
      "Never call the CUDA driver from a callback; kernel arguments are then unknown");
  command
      .add_flag("--pinpoint", options.pinpoint,
                "Follow each CUDA launch with a progress marker, so that `blame` is exact")
      ->excludes(no_driver_calls);
}

void add_trace(CLI::App& command, std::string& trace) {
  command.add_option("TRACE", trace, "The trace's folder; the latest by default");
}

void add_log_options(CLI::App& command, LogOptions& options) {
  analysis::Criteria& criteria = options.criteria;
  add_trace(command, options.trace);
  add_style(command, options.style, true);
  command
      .add_option("--name,--kernel", criteria.names,
                  "Only this kernel or work; * and ? are wildcards")
      ->allow_extra_args(false)
      ->type_name("NAME");
  add_list(command, "--backend", criteria.backends, "Only these back ends")
      ->check(one_of(read::kBackendNames));
  add_list(command, "--kind", criteria.kinds, "Only these kinds")->check(one_of(read::kKindNames));
  add_list(command, "--status", criteria.statuses, "Only these outcomes")
      ->check(one_of(read::kStatusNames));
  add_list(command, "--pid,--process", criteria.pids, "Only these processes")->type_name("PID");
  add_time(command, "--from", criteria.from_ns,
           "Only from this time in the trace on, such as 1.5s");
  add_time(command, "--to", criteria.to_ns, "Only before this time");
  command
      .add_option_function<int64_t>(
          "--last",
          [&options](int64_t count) {
            if (count < 0) {
              throw CLI::ValidationError("--last", "the count must be 0 or more");
            }
            options.last = static_cast<size_t>(count);
          },
          "Only the last N")
      ->type_name("N");
  auto* follow =
      command.add_flag("--follow", options.follow, "Go on printing until the program ends");
  command
      .add_flag("--builds", options.builds,
                "List program builds instead, with their source and log")
      ->excludes(follow);
}

void add_dump_options(CLI::App& command, DumpOptions& options) {
  analysis::DumpQuery& query = options.query;
  add_trace(command, options.trace);
  add_format(command, options.style.format, true);
  add_text(command, "--label", query.label,
           "Print this label's values; without it, list the labels")
      ->type_name("LABEL");
  add_numbers(command, "--launch", query.launches, "Only these launches, such as 5, 0-31 or 1,4-7");
  add_numbers(command, "--pass", query.passes, "Only these of each thread's calls, from 0");
  add_numbers(command, "--block", query.blocks, "Only these blocks, numbered with x fastest");
  add_numbers(command, "--warp", query.warps, "Only these warps of each block");
  add_numbers(command, "--thread", query.threads, "Only these threads of each block");
  add_numbers(command, "--line", query.lines, "Only the calls at these source lines");
  add_numbers(command, "--pid", query.pids, "Only these processes");
  auto* hex = command.add_flag("--hex", options.hex, "Print, save or compare the values' bits");
  auto* statistics =
      command.add_flag("--stats", options.statistics, "Give each label's statistics");
  auto* first_nan = command
                        .add_flag("--first-nan", options.first_nan,
                                  "Find the earliest NaN or infinity; exit 1 if there is one")
                        ->excludes(statistics);
  auto* npy = add_text(command, "--npy", options.npy, "Write the values for NumPy")
                  ->type_name("FILE")
                  ->excludes(statistics, first_nan);
  add_text(command, "--against", options.against,
           "Compare with a trace or a .npy file; exit 1 if they differ")
      ->type_name("PATH")
      ->excludes(statistics, first_nan, npy);
  add_text(command, "--against-label", options.against_label,
           "Compare with this label, of that trace or else of this one")
      ->type_name("LABEL")
      ->excludes(statistics, first_nan, npy);
  add_numbers(command, "--against-launch", options.against_launches,
              "Only these launches of the reference");
  add_quantity(command, "--rtol", options.tolerance.relative, parse_tolerance,
               "Relative tolerance; by default 0, or one rounding if the types differ")
      ->type_name("X")
      ->excludes(hex);
  add_quantity(command, "--atol", options.tolerance.absolute, parse_tolerance,
               "Absolute tolerance; 0 by default")
      ->type_name("X")
      ->excludes(hex);
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "kerntap " KERNTAP_VERSION);
    app_.require_subcommand(0, 1);

    run_ = &add("run", "Record a program's kernels", "kerntap run -- python train.py",
                [this] { return run(run_options_); });
    run_->prefix_command();
    add_record_options(*run_, run_options_.record);
    run_->add_flag("--live", run_options_.live, "Print launches to standard error as they happen");
    run_->add_flag("-q,--quiet", run_options_.quiet, "Print no summary, only warnings");
    add_quantity(*run_, "--hang-after", run_options_.hang_after_ns, parse_patience_ns,
                 "Print the blame when a launch has made no progress for this long")
        ->type_name("SECONDS");
    add_style(*run_, run_options_.style);
    add_view(*run_, run_options_.view);

    CLI::App& exports =
        add("env", "Print the shell exports that record, where a command can't be wrapped",
            "eval \"$(kerntap env -o trace)\"", [this] { return env(env_options_); });
    add_record_options(exports, env_options_.record);
    add_format(exports, env_options_.style.format);

    add_log_options(
        add("log", "List the launches, one line each", "kerntap log --name '*gemm*' --last 20",
            [this] { return log(log_options_); }),
        log_options_);

    CLI::App& summary = add("report", "Show where the time went", "kerntap report --by shape",
                            [this] { return report(report_options_); });
    add_trace(summary, report_options_.trace);
    add_style(summary, report_options_.style);
    add_view(summary, report_options_.view);

    CLI::App& culprit =
        add("blame", "Name the launch that crashed or hung", "kerntap blame --format json",
            [this] { return blame(blame_options_); });
    add_trace(culprit, blame_options_.trace);
    add_style(culprit, blame_options_.style);

    add_dump_options(add("dump", "Show the values that kernels dumped",
                         "kerntap dump --label acc --against reference.npy --rtol 1e-3",
                         [this] { return dump(dump_options_); }),
                     dump_options_);

    add_format(add("doctor", "Check what can be traced here", "kerntap doctor",
                   [this] { return doctor(doctor_style_); }),
               doctor_style_.format);
  }

  int execute(std::vector<std::string> words) {
    try {
      parse(std::move(words));
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw Failure(std::string(error.what()) + "; see --help");
    }
    if (app_.get_subcommands().empty()) {
      write_to(stderr, app_.help());
      return kExitBadInput;
    }
    return actions_.at(app_.get_subcommands().front())();
  }

 private:
  CLI::App& add(const std::string& name, const std::string& help, const std::string& example,
                std::function<int()> action) {
    CLI::App* command = app_.add_subcommand(name, help);
    command->footer("Example: " + example);
    actions_[command] = std::move(action);
    return *command;
  }

  /// The program's own words never go through the parser, which would reinterpret some.
  void parse(std::vector<std::string> words) {
    const bool is_run = !words.empty() && words.front() == "run";
    const auto dashes = is_run ? std::ranges::find(words, "--") : words.end();
    const std::vector<std::string> after(dashes, words.end());
    app_.parse(std::vector<std::string>(std::make_reverse_iterator(dashes), words.rend()));

    std::vector<std::string>& command = run_options_.command = run_->remaining();
    if (!command.empty() && command.front().starts_with('-')) {
      throw CLI::ExtrasError({command.front()});
    }
    command.insert(command.end(), after.begin() + (command.empty() && !after.empty() ? 1 : 0),
                   after.end());
  }

  CLI::App app_{"Shows every compute kernel that a program runs.", "kerntap"};
  std::map<const CLI::App*, std::function<int()>> actions_;
  CLI::App* run_;
  RunOptions run_options_;
  EnvOptions env_options_;
  LogOptions log_options_;
  ReportOptions report_options_;
  BlameOptions blame_options_;
  DumpOptions dump_options_;
  render::Style doctor_style_;
};

}  // namespace
}  // namespace kerntap::cli

int main(int argc, char** argv) {
  using namespace kerntap::cli;
  const int usual_status =
      argc > 1 && std::string_view(argv[1]) == "run" ? kExitRunFailed : kExitBadInput;
  try {
    return CommandLine().execute({argv + 1, argv + argc});
  } catch (const Failure& failure) {
    tell(failure.what());
    return failure.status() != 0 ? failure.status() : usual_status;
  } catch (const std::exception& error) {
    tell(error.what());
    return usual_status;
  }
}
