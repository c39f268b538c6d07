// `kerntap replay` runs captured launches alone, and compares their results with the program's.
#include "replay/replay.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "cli/commands.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/support/latest_trace.hpp"
#include "cli/support/output.hpp"
#include "cli/support/suggestions.hpp"
#include "features/log/log.hpp"
#include "features/replay/replay.hpp"
#include "output/text.hpp"
#include "read/symbols/name_match.hpp"
#include "read/symbols/symbol.hpp"
#include "replay/project/project.hpp"

namespace kerntap::tool {

namespace {

struct ReplayOptions {
  std::string trace;
  Numbers launches;
  std::vector<std::string> names;
  bool lists = false;
  std::string project;
  std::optional<double> relative;
  std::optional<double> absolute;
  replay::Request request;
  Style style;
};

/// Parses "256", "16x16" or "16,16,1".
std::vector<uint64_t> parse_extents(const std::string& text) {
  std::string list = text;
  std::ranges::replace_if(list, [](char letter) { return letter == 'x' || letter == 'X'; }, ',');
  std::vector<uint64_t> extents;
  for (const std::string& word : CLI::detail::split(list, ',')) {
    const bool is_number =
        !word.empty() && word.find_first_not_of(" 0123456789") == std::string::npos;
    extents.push_back(is_number ? parse_count(word) : 0);
  }
  if (extents.empty() || extents.size() > 3 || std::ranges::count(extents, 0) > 0) {
    throw Failure(text + " is not one to three sizes above 0; write it like 256 or 16x16");
  }
  return extents;
}

/// Parses "float32" or "NAME=float32".
replay::StatedType parse_stated_type(const std::string& text) {
  const size_t equals = text.rfind('=');
  const std::string name = text.substr(equals + 1);
  std::set<std::string> names;
  for (const auto& [type, known] : format::kDumpTypes) {
    // A dump stores a value of four bits in a whole byte, and a kernel's memory does not.
    if (KERNTAP_TYPE_BITS(type) >= 8 && known == name) {
      return {equals != std::string::npos ? text.substr(0, equals) : "", type};
    }
    if (KERNTAP_TYPE_BITS(type) >= 8) {
      names.emplace(known);
    }
  }
  throw Failure(
      fmt::format("{} is no element type; the types are {}", name, fmt::join(names, ", ")));
}

std::vector<read::Capture> chosen_captures(const read::Trace& trace, const ReplayOptions& options) {
  std::vector<read::Capture> captures = read::find_captures(trace);
  if (captures.empty()) {
    throw Failure(trace.folder().string() +
                  ": holds no capture; make one with `kerntap run --capture NAME -- PROGRAM`");
  }
  const std::vector<std::string> names = with_patterns(trace, {.names = options.names}).names;
  const auto has_name = [&names](const read::Capture& capture) {
    const read::Kernel* kernel = capture.kernel();
    return std::ranges::any_of(names, [&](const std::string& name) {
      return kernel != nullptr ? read::is_named(*kernel, name)
                               : format::symbol_matches(name, capture.start.symbol);
    });
  };
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> known;
  for (const read::Capture& capture : captures | std::views::take(kMostNamed)) {
    known.push_back(fmt::format("{} ({})", id_text(capture.id),
                                elide(printable(read::demangle(capture.start.symbol).name), 30)));
  }
  const bool has_more = captures.size() > kMostNamed;
  std::erase_if(captures, [&](const read::Capture& capture) {
    return !options.launches.has(capture.id) || (!names.empty() && !has_name(capture));
  });
  if (captures.empty()) {
    throw Failure(fmt::format("{}: no such launch is captured; the captures are {}{}",
                              trace.folder().string(), fmt::join(known, ", "),
                              has_more ? ", and others that --list shows" : ""));
  }
  return captures;
}

/// A compiler's log follows the first line of a problem, and keeps its own lines.
[[noreturn]] void fail_with_problem(const CapturedLaunch& launch, KernelNames& names) {
  const std::string error = launch.error();
  const size_t end = std::min(error.find('\n'), error.size());
  if (end < error.size()) {
    write_to(stderr, printable(error.substr(end + 1), "\n\t") + '\n');
  }
  const char* state = "cannot be replayed";
  if (!launch.can_run()) {
    state = launch.capture->damage.empty() ? "was not captured" : "has a damaged capture";
  }
  throw Failure(
      fmt::format("{} {}: {}", captured_title(launch, names), state, error.substr(0, end)));
}

int exit_status_of(std::span<const CapturedLaunch> launches) {
  int status = 0;
  bool has_any_run = false;
  for (const CapturedLaunch& launch : launches) {
    const ReplayVerdict verdict = launch.verdict();
    has_any_run = has_any_run || verdict != ReplayVerdict::kRefused;
    if (verdict >= ReplayVerdict::kNoReference && verdict <= ReplayVerdict::kDamaged) {
      status = kExitBadInput;
    } else if (launch.matches() == false) {
      status = std::max(status, kExitFound);
    }
  }
  return has_any_run ? status : kExitBadInput;
}

void run_launches(std::span<CapturedLaunch> launches,
                  std::span<const read::Capture* const> runnable, const replay::Request& request) {
  std::vector<replay::Outcome> outcomes = replay::replay_all(runnable, request);
  for (auto outcome = outcomes.begin(); CapturedLaunch& launch : launches) {
    if (launch.can_run()) {
      launch.outcome = std::move(*outcome++);
      launch.is_edited = request.edit.changes_anything();
    }
  }
}

int replay_captures(ReplayOptions options) {
  replay::Request& request = options.request;
  if (options.relative || options.absolute) {
    request.tolerance = {options.relative.value_or(0), options.absolute.value_or(0)};
  }
  read::Trace trace(choose_trace(options.trace));
  const std::vector<read::Capture> captures = chosen_captures(trace, options);
  const bool needs_one =
      request.edit.changes_anything() || !request.npy_folder.empty() || !options.project.empty();
  if (needs_one && captures.size() > 1) {
    throw Failure(fmt::format(
        "these options are for one launch, and {} are captured; choose one with --launch ID, which "
        "`kerntap replay --list` shows",
        captures.size()));
  }
  const bool runs = !options.lists && options.project.empty();
  std::vector<const read::Capture*> runnable;
  for (const read::Capture& capture : captures) {
    if (runs && capture.can_run()) {
      runnable.push_back(&capture);
    }
  }
  replay::make_room_for(runnable);
  std::vector<CapturedLaunch> launches = look_up_captures(trace, captures);
  KernelNames names(trace, options.style.names);
  if (runs) {
    run_launches(launches, runnable, request);
  }
  if (options.lists || launches.size() > 1) {
    print_document(captures_document(launches, names), options.style);
    return options.lists ? 0 : exit_status_of(launches);
  }
  const CapturedLaunch& launch = launches.front();
  if (!launch.can_run() || launch.verdict() == ReplayVerdict::kCannotRun) {
    if (!is_for_people(options.style.format)) {
      print_document(captures_document(launches, names), options.style);
    }
    fail_with_problem(launch, names);
  }
  if (!options.project.empty()) {
    const capture::Start& start = launch.capture->start;
    replay::write_project(
        *launch.capture,
        wrap(fmt::format("A program ran {} on {} ({}). {}", captured_title(launch, names),
                         printable(start.device), printable(start.architecture),
                         program_ending_text(launch.capture->end)),
             100),
        options.project);
    tell(fmt::format("wrote a project that runs {} without kerntap; try `make -C {} run`",
                     captured_title(launch, names), shell_quote(options.project)));
    return 0;
  }
  print_document(replay_document(launch, request, names), options.style);
  if (!request.npy_folder.empty()) {
    tell("wrote the buffers to " + request.npy_folder.string());
  }
  return exit_status_of(launches);
}

void add_edit_options(CLI::App& command, replay::Edit& edit) {
  auto* code =
      command
          .add_option("--code", edit.code,
                      "Run this edited kernel instead: CUDA or OpenCL source, PTX or a cubin")
          ->type_name("FILE");
  command.add_option("--entry", edit.entry, "The kernel's name in that file, if it has changed")
      ->type_name("NAME")
      ->needs(code);
  add_text(command, "--compile-options", edit.compile_options, "More options for the compiler")
      ->type_name("TEXT");
  add_quantity(command, "--grid,--global", edit.grid, parse_extents,
               "Another grid, or OpenCL's global size, such as 128x4")
      ->type_name("SIZES");
  add_quantity(command, "--block,--local", edit.block, parse_extents,
               "Another block, or OpenCL's local size")
      ->type_name("SIZES");
  add_quantity(command, "--shared", edit.shared_bytes, parse_size_bytes,
               "Another amount of CUDA's dynamic shared memory")
      ->type_name("SIZE");
}

}  // namespace

Action define_replay(CLI::App& command) {
  const auto stored = std::make_shared<ReplayOptions>();
  ReplayOptions& options = *stored;
  replay::Request& request = options.request;
  add_trace(command, options.trace);
  add_numbers(command, "--launch", options.launches,
              "Only these launches, such as 5 or 1,4-7; all that are captured by default");
  command.add_option("--name,--kernel", options.names, "Only this kernel; * and ? are wildcards")
      ->allow_extra_args(false)
      ->type_name("NAME");
  auto* list = command.add_flag("--list", options.lists, "List the captures, and run nothing");
  add_quantity(command, "--repeat", request.runs, parse_runs,
               "Run it N times from the same inputs, for its time and to see if its results vary")
      ->type_name("N");
  add_quantity(command, "--rtol", options.relative, parse_tolerance,
               "Allow this much relative error; by default all bits must be the same")
      ->type_name("X");
  add_quantity(command, "--atol", options.absolute, parse_tolerance,
               "Allow this much absolute error")
      ->type_name("X");
  const auto add_types = [&request](const std::string& list_of_types) {
    for (const std::string& one : CLI::detail::split(list_of_types, ',')) {
      request.types.push_back(parse_stated_type(one));
    }
  };
  add_parsed(command, "--type", add_types,
             "The element type of the buffers whose type is unknown, or of the one that is named")
      ->type_name("[BUFFER=]TYPE")
      ->join(',');
  add_edit_options(command, request.edit);
  add_not_negative(command, "--device", request.device, "device", "Run it on this device");
  add_quantity(command, "--timeout", request.timeout_ns, parse_patience_ns,
               "Report a hang if a run takes longer than this")
      ->type_name("SECONDS");
  command
      .add_option("--npy", request.npy_folder, "Also write the buffers for NumPy into this folder")
      ->type_name("FOLDER")
      ->excludes(list);
  command
      .add_option("--export", options.project,
                  "Write a project that runs the launch without kerntap, and run nothing")
      ->type_name("FOLDER")
      ->excludes("--list", "--npy", "--code", "--compile-options", "--grid", "--block", "--shared");
  add_style(command, options.style);
  return [stored] { return replay_captures(*stored); };
}

}  // namespace kerntap::tool
