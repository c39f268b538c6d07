#include "render/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "render/process_text.hpp"
#include "render/text.hpp"
#include "render/units.hpp"

namespace kerntap::render {
namespace {

using analysis::Cause;
using analysis::Doubt;

struct CauseRow {
  std::string_view name;
  std::string_view deed;  ///< What the guilty launch did.
  std::string_view without_suspects;
};

constexpr std::string_view kNothing =
    "No launch is to blame: none was in flight when something went wrong.";

constexpr auto kCauses = std::to_array<CauseRow>({
    {"none", "", "No launch is to blame: no process failed while one was in flight."},
    {"running", "",
     "No launch hangs: the program is running, and no stream or thread stands still in a launch."},
    {"exit", "was running when the process exited", kNothing},
    {"unknown", "was running when the process ended", kNothing},
    {"killed", "was running when the process was killed", kNothing},
    {"hang", "has not finished, and its stream or thread stands still", kNothing},
    {"crash", "was running when the process crashed",
     "No recorded launch is to blame: none was running on the CPU when the process crashed."},
    {"device_fault", "faulted",
     "No suspect: no recorded launch was in flight when the device faulted."},
});
static_assert(kCauses.size() == static_cast<size_t>(Cause::kDeviceFault) + 1);

constexpr auto kDoubts = std::to_array<Wording>({
    {"no_markers",
     "Without progress markers, CUDA tells of finished launches only in batches, and a fault or a "
     "kill loses the last batch."},
    {"late_outcomes",
     "This OpenCL driver may tell of a launch's end only after the next has begun."},
    {"out_of_order", "An out-of-order queue may run any of its launches."},
    {"disordered",
     "The order of a stream's launches is not known: several threads issued to it at once, or the "
     "device launched some itself."},
    {"graph",
     "A graph's replay has one marker, at its end, so any of its nodes may be the one. Launch them "
     "without the graph to tell which."},
    {"several_streams", "Several streams, threads or processes were busy at once."},
    {"loss", "The trace lacks launches or their outcomes."},
    {"unrecorded", "Launches that --only or a pause left out may have been running."},
    {"overwritten", "An older launch, which --keep-last dropped, may still have been running."},
    {"unseen_work",
     "A stream had work that is no recorded launch, such as a host function, a wait for a value or "
     "a conditional node."},
    {"open_gate", "A user event was never set, so a launch may only have been waiting for it."},
    {"main_thread",
     "The main thread took the signal, and a suspect is not known to have run there."},
    {"which_thread",
     "The signal may have come from another thread, or from a callback of the program's."},
    {"abort",
     "The program aborted. That may have been its answer to a device's error, or to something "
     "else."},
    {"ending_unknown", "It is not known how the process ended."},
    {"exit", "The process exited by itself, which may have had another reason."},
});
static_assert(kDoubts.size() == static_cast<size_t>(Doubt::kExit) + 1);

}  // namespace

Wording wording_of(Doubt doubt) {
  return kDoubts.at(static_cast<size_t>(doubt));
}

std::string_view name_of(Cause cause) {
  return kCauses.at(static_cast<size_t>(cause)).name;
}

std::string ending_text(const read::Ending& ending) {
  using Kind = read::Ending::Kind;
  switch (ending.kind) {
    case Kind::kRunning:
      return "is still running";
    case Kind::kExited:
      return fmt::format("exited with status {}", ending.number);
    case Kind::kSignalled:
      return fmt::format("was killed by signal {} ({})", ending.number, strsignal(ending.number));
    case Kind::kReplaced:
      return "became another program";
    default:
      return "ended by a signal or by _exit";
  }
}

std::string command_text(const std::vector<std::string>& words) {
  return elide_end(printable(command_line(words)), 60);
}

std::string ending_sentence(const analysis::ProcessBlame& blame) {
  return fmt::format("P{} ({}) {}.", process_text(*blame.process).substr(1),
                     command_text(blame.process->command()), ending_text(blame.ending));
}

std::string fault_sentence(const read::Fault& fault) {
  return printable(
      fmt::format("Its device faulted: {}, {} at {}.", fault.error,
                  fault.function.empty() ? "reported" : "returned by " + fault.function,
                  duration_text(fault.time_ns)));
}

std::string verdict_text(const analysis::Blame& blame) {
  const CauseRow& cause = kCauses.at(static_cast<size_t>(blame.cause));
  if (blame.suspects.empty()) {
    return std::string(cause.without_suspects);
  }
  if (blame.certain()) {
    return fmt::format("Certain: this launch {}.", cause.deed);
  }
  return fmt::format("Not certain: {} for the launch that {}.",
                     counted(blame.suspects.size(), "suspect", "suspects"), cause.deed);
}

std::optional<std::string> rerun_command(const analysis::Blame& blame) {
  const read::Manifest manifest = blame.trace->manifest().value_or(read::Manifest());
  if (!blame.doubts.contains(Doubt::kNoMarkers) || manifest.pinpoint) {
    return std::nullopt;
  }
  if (manifest.command.empty()) {
    return "eval \"$(kerntap env --pinpoint --stacks)\"";
  }
  return "kerntap run --pinpoint --stacks -- " + command_line(manifest.command);
}

}  // namespace kerntap::render
