// The command line: which commands there are, and how a failure ends the program.
#include <fmt/format.h>
#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <functional>
#include <map>
#include <memory>

#include "cli/commands.hpp"
#include "cli/support/output.hpp"
#include "cli/support/suggestions.hpp"
#include "cli/support/ticker.hpp"
#include "read/support/meter.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {
namespace {

/// Says what ran out of memory, and under which limit.
std::string out_of_memory_text() {
  const char* activity = read::meter.failed_activity;
  std::string text =
      activity != nullptr ? fmt::format("out of memory while {}", activity) : "out of memory";
  for (const auto& [resource, flag] : {std::pair(RLIMIT_AS, "-v"), std::pair(RLIMIT_DATA, "-d")}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
      text += fmt::format("; `ulimit {}` allows only {} MiB", flag, limit.rlim_cur >> 20);
    }
  }
  return text + "; give kerntap more, or ask for less with --last, --from or --name";
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "kerntap " KERNTAP_VERSION);
    app_.require_subcommand(0, 1);

    run_ = add("run", "Record a program's kernels", "kerntap run -- python train.py",
               [this](CLI::App& command) { return define_run(command, program_); });
    add("env", "Print the shell exports that record, where a command can't be wrapped",
        "eval \"$(kerntap env -o trace)\"", define_env);
    add("time", "Time the launches of a job that runs with --light, for a while",
        "kerntap time --steps 20", define_time);
    add("log", "List the launches, one line each", "kerntap log --name '*gemm*' --last 20",
        define_log);
    add("report", "Show where the time went, as a table or a page to look at",
        "kerntap report --format html -o report.html", define_report);
    add("show", "Explain one kernel: what it uses, and what limits it",
        "kerntap show --kernel saxpy", define_show);
    add("blame", "Name the launch that crashed or hung", "kerntap blame --format json",
        define_blame);
    add("dump", "Show the values that kernels dumped",
        "kerntap dump --label acc --against reference.npy --rtol 1e-3", define_dump);
    add("replay", "Run a captured launch alone, to check it, time it or try an edit",
        "kerntap replay --code edited.cu", define_replay);
    add_model_commands();
    add("diff", "Tell what got slower, and what changed with it",
        "kerntap diff before after --fail-over 10", define_diff);
    add("export", "Hand a trace to another tool",
        "kerntap export --to perfetto --last 100000 -o trace.pftrace", define_export);
    add("doctor", "Check what can be traced here", "kerntap doctor", define_doctor);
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
  CLI::App* add(const std::string& name, const std::string& help, const std::string& example,
                const std::function<Action(CLI::App&)>& define, CLI::App* parent = nullptr) {
    CLI::App* command = (parent != nullptr ? *parent : app_).add_subcommand(name, help);
    command->footer("Example: " + example);
    actions_[command] = define(*command);
    return command;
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
    add("fit", "Fit each kernel's time as a function of its sizes", fitting, define_model_fit,
        model);
    add("predict", "Give the seconds that a size will take",
        "kerntap model predict costs.json dgemm 512 512 64", define_model_predict, model);
  }

  /// The program's own words never go through the parser, which would reinterpret some.
  void parse(std::vector<std::string> words) {
    const bool is_run = !words.empty() && words.front() == "run";
    const auto dashes = is_run ? std::ranges::find(words, "--") : words.end();
    const std::vector<std::string> after(dashes, words.end());
    app_.parse(std::vector<std::string>(std::make_reverse_iterator(dashes), words.rend()));

    std::vector<std::string>& command = program_ = run_->remaining();
    if (!command.empty() && command.front().starts_with('-')) {
      throw CLI::ExtrasError({command.front()});
    }
    command.insert(command.end(), after.begin() + (command.empty() && !after.empty() ? 1 : 0),
                   after.end());
  }

  CLI::App app_{"Shows every compute kernel that a program runs.", "kerntap"};
  std::map<const CLI::App*, Action> actions_;
  CLI::App* run_;
  std::vector<std::string> program_;
};

}  // namespace
}  // namespace kerntap::tool

int main(int argc, char** argv) {
  using namespace kerntap::tool;
  const int usual_status =
      argc > 1 && std::string_view(argv[1]) == "run" ? kExitRunFailed : kExitBadInput;
  try {
    return CommandLine().execute({argv + 1, argv + argc});
  } catch (const ClosedPipe&) {
    return 128 + SIGPIPE;
  } catch (const Failure& failure) {
    tell(failure.what());
    return failure.status() != 0 ? failure.status() : usual_status;
  } catch (const std::bad_alloc&) {
    tell(out_of_memory_text());
    return usual_status;
  } catch (const std::exception& error) {
    tell(error.what());
    return usual_status;
  }
}
