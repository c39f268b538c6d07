// The command line: what each command takes, and how failures end.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <functional>
#include <map>
#include <memory>

#include "cli/commands.hpp"
#include "cli/decision_options.hpp"
#include "cli/dump_options.hpp"
#include "cli/export_options.hpp"
#include "cli/failure.hpp"
#include "cli/output.hpp"
#include "cli/suggestions.hpp"
#include "cli/ticker.hpp"
#include "cli/tracing_options.hpp"

namespace kerntap::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "kerntap " KERNTAP_VERSION);
    app_.require_subcommand(0, 1);

    run_ = &add("run", "Record a program's kernels", "kerntap run -- python train.py",
                [this] { return run(run_options_); });
    run_->prefix_command();
    add_record_options(*run_, run_options_.record);
    add_live(*run_, run_options_.live);
    run_->add_flag("-q,--quiet", run_options_.quiet, "Print no summary, only warnings");
    add_quantity(*run_, "--hang-after", run_options_.hang_after_ns, parse_patience_ns,
                 "Print the blame when a launch has made no progress for this long")
        ->type_name("SECONDS");
    add_quantity(*run_, "--repeat", run_options_.repeat, parse_runs,
                 "Run it N times into the one trace, so that `diff` can tell change from noise")
        ->type_name("N");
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

    add_report_options(add("report", "Show where the time went, as a table or a page to look at",
                           "kerntap report --format html -o report.html",
                           [this] { return report(report_options_); }),
                       report_options_);

    add_show_options(add("show", "Explain one kernel: what it uses, and what limits it",
                         "kerntap show --kernel saxpy", [this] { return show(show_options_); }),
                     show_options_);

    CLI::App& culprit =
        add("blame", "Name the launch that crashed or hung", "kerntap blame --format json",
            [this] { return blame(blame_options_); });
    add_trace(culprit, blame_options_.trace);
    add_style(culprit, blame_options_.style);

    add_dump_options(add("dump", "Show the values that kernels dumped",
                         "kerntap dump --label acc --against reference.npy --rtol 1e-3",
                         [this] { return dump(dump_options_); }),
                     dump_options_);

    add_model_commands();

    add_diff_options(
        add("diff", "Tell what got slower, and what changed with it",
            "kerntap diff before after --fail-over 10", [this] { return diff(diff_options_); }),
        diff_options_);

    add_export_options(add("export", "Hand a trace to another tool",
                           "kerntap export --to perfetto --last 100000 -o trace.pftrace",
                           [this] { return export_to(export_options_); }),
                       export_options_);

    add_format(add("doctor", "Check what can be traced here", "kerntap doctor",
                   [this] { return doctor(doctor_style_); }),
               doctor_style_.format);
  }

  int execute(const std::vector<std::string>& words) {
    try {
      parse(words);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      if (app_.get_subcommands().empty() && !words.empty() && !words.front().starts_with('-')) {
        refuse_command(words.front());
      }
      throw Failure(std::string(error.what()) + "; see --help");
    }
    const CLI::App* command = &app_;
    while (!command->get_subcommands().empty()) {
      command = command->get_subcommands().front();
    }
    if (!actions_.contains(command)) {
      write_to(stderr, app_.help());
      return kExitBadInput;
    }
    // The terminal is the traced program's, for as long as that runs.
    const auto ticker = command != run_ ? std::make_unique<Ticker>() : nullptr;
    return actions_.at(command)();
  }

 private:
  CLI::App& add(const std::string& name, const std::string& help, const std::string& example,
                std::function<int()> action, CLI::App* parent = nullptr) {
    CLI::App* command = (parent != nullptr ? *parent : app_).add_subcommand(name, help);
    command->footer("Example: " + example);
    actions_[command] = std::move(action);
    return *command;
  }

  [[noreturn]] void refuse_command(const std::string& word) {
    std::set<std::string> names;
    for (const CLI::App* command : app_.get_subcommands({})) {
      names.insert(command->get_name());
    }
    throw Failure(word + " is no command; " + suggestion(word, names, "see --help"));
  }

  void add_model_commands() {
    const std::string fitting = "kerntap model fit trace -o costs.json";
    CLI::App* model = app_.add_subcommand("model", "Fit cost models, and predict with them");
    model->require_subcommand(0, 1)->footer("Example: " + fitting);
    add_fit_options(add(
                        "fit", "Fit each kernel's time as a function of its sizes", fitting,
                        [this] { return model_fit(fit_options_); }, model),
                    fit_options_);
    add_predict_options(add(
                            "predict", "Give the seconds that a size will take",
                            "kerntap model predict costs.json dgemm 512 512 64",
                            [this] { return model_predict(predict_options_); }, model),
                        predict_options_);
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
  ShowOptions show_options_;
  FitOptions fit_options_;
  PredictOptions predict_options_;
  DiffOptions diff_options_;
  ExportOptions export_options_;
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
  } catch (const ClosedPipe&) {
    return 128 + SIGPIPE;
  } catch (const Failure& failure) {
    tell(failure.what());
    return failure.status() != 0 ? failure.status() : usual_status;
  } catch (const std::exception& error) {
    tell(error.what());
    return usual_status;
  }
}
