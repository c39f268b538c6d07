// Puts a blame into words, for all its formats.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

#include "features/blame/blame.hpp"
#include "features/common/notices.hpp"
#include "features/common/process_text.hpp"
#include "output/text.hpp"
#include "output/units.hpp"
#include "read/symbols/call_sites.hpp"

namespace kerntap::tool {
namespace {

struct CauseWording {
  std::string_view name;
  std::string_view deed;   ///< What the guilty launch did.
  std::string_view event;  ///< What happened to the process.
  std::string_view without_suspects;
};

constexpr std::string_view kNothing =
    "No launch is to blame: none was in flight when something went wrong.";

/// In the order of Cause.
constexpr auto kCauses = std::to_array<CauseWording>({
    {"none", "", "", "No launch is to blame: no process failed while one was in flight."},
    {"running", "", "",
     "No launch hangs: the program is running, and no stream or thread stands still in a launch."},
    {"exit", "was running when the process exited", "the process exited", kNothing},
    {"unknown", "was running when the process ended", "the process ended", kNothing},
    {"killed", "was running when the process was killed", "the process was killed", kNothing},
    {"hang", "has not finished and holds up its stream or thread", "", kNothing},
    {"crash", "was running when the process crashed", "the process crashed",
     "No recorded launch is to blame: none was running on the CPU when the process crashed."},
    {"out_of_memory", "got no memory", "the process ran out of memory", ""},
    {"device_fault", "faulted", "the device faulted",
     "No suspect: no recorded launch was in flight when the device faulted."},
});
static_assert(kCauses.size() == static_cast<size_t>(Cause::kDeviceFault) + 1);

/// In the order of Doubt.
constexpr auto kDoubts = std::to_array<Wording>({
    {"no_markers",
     "A stream has a progress marker only every 64 launches, so any launch between two markers may "
     "be the one."},
    {"no_markers",
     "Without progress markers, CUDA tells of finished launches only in batches, and a fault or a "
     "kill loses the last batch."},
    {"untimed", "Light mode does not see the end of each launch of an OpenCL queue."},
    {"late_outcomes",
     "This OpenCL driver may tell of a launch's end only after the next has begun."},
    {"out_of_order", "An out-of-order queue may run any of its launches."},
    {"disordered",
     "The order of a stream's launches is not known: several threads issued to it at once, or the "
     "device launched some itself."},
    {"graph",
     "The launches of a CUDA graph or an OpenCL command buffer are known to end only together, so "
     "any of them may be the one. Launch them directly to tell which."},
    {"several_streams", "Several streams, threads or processes may have been busy at once."},
    {"untimed",
     "These launches may only be slow, since light mode sees progress only at every 64th launch "
     "and at the program's waits."},
    {"loss",
     "The trace lacks the newest launches, so the cause may be missing from it. A launch whose end "
     "was not recorded may have finished long before, and is not a suspect."},
    {"loss", "The trace lacks some launches or their ends, so the cause may be missing from it."},
    {"loss", "A whole process is missing from the trace, and its launches may be the cause."},
    {"unrecorded", "A launch that --only left out may be the cause. Record without --only."},
    {"unrecorded",
     "A launch that was issued while recording was paused may be the cause. Record without "
     "pausing."},
    {"unrecorded", "A kernel that --level 0 left out may be the cause. Record without --level."},
    {"unrecorded",
     "The program calls BLAS level 1, which was only counted. Such a call may be the cause."},
    {"untapped",
     "Work on an API that was not tapped may be the cause. Record without --taps, and check with "
     "`kerntap doctor` that every tap is installed."},
    {"untapped",
     "A tap could not record all of the program's work, and what it missed may be the cause. The "
     "line that begins with \"Gap\" says why."},
    {"overwritten",
     "An older launch, which was dropped to make room for newer ones, may still have been "
     "running."},
    {"unseen_work",
     "The program issued work that is not a recorded launch, and that may be the cause: a host "
     "function, a wait for a value, a conditional graph node, or a call that kerntap does not "
     "know."},
    {"unrecorded",
     "The trace lacks some launches, so the process may have gone on after this refusal, and "
     "failed for another reason."},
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

std::string stop_sentence(const RecordingStop& stop, const CauseWording& cause) {
  return cause.event.empty() ? fmt::format("Recording has stopped: {}.", cause_text(stop.cause))
                             : fmt::format("Recording had stopped before {}: {}.", cause.event,
                                           cause_text(stop.cause));
}

std::string recording_command(const std::string& options, const read::Manifest& manifest) {
  const std::string spaced = options.empty() ? "" : ' ' + options;
  return manifest.command.empty()
             ? fmt::format("eval \"$(kerntap env{})\"", spaced)
             : fmt::format("kerntap run{} -- {}", spaced, command_line(manifest.command));
}

bool any_stream(const Blame& blame, const auto& test) {
  return std::ranges::any_of(blame.processes, [&test](const ProcessBlame& process) {
    return std::ranges::any_of(process.streams, test);
  });
}

/// Whether a stream's unfinished launches reach back into the part of the file that was written
/// over.
bool may_have_lost_culprit(const Blame& blame) {
  return blame.doubts.contains(Doubt::kOverwritten) &&
         any_stream(blame, [&blame](const StreamProgress& stream) {
           return !stream.is_thread && !stream.last_finished && !stream.running.empty() &&
                  std::ranges::count(blame.suspects, stream.running.front()) > 0;
         });
}

Rerun more_room_advice(const Blame& blame, const read::Manifest& manifest) {
  const read::Process& process =
      *std::ranges::max_element(blame.processes, {}, [](const auto& one) {
         return one.process->overwritten_launches();
       })->process;
  constexpr uint64_t kTimesAsMuch = 16;
  const uint64_t mebibytes = (kTimesAsMuch * process.header().file_bytes >> 20) + 1;
  return {"To keep more launches, run it again with a larger file:",
          recording_command(
              fmt::format("{}--keep-last {}MiB", manifest.light ? "--light " : "", mebibytes),
              manifest)};
}

/// Advises keeping the newest launches in a file of the size that the user allowed. If it was the
/// system that refused more, it advises half of what did fit, which leaves room for other files.
Rerun keep_last_advice(const Blame& blame, const RecordingStop& stop,
                       const read::Manifest& manifest) {
  constexpr uint64_t kLeastUsefulBytes = 64'000;
  constexpr uint64_t kMegabyte = 1'000'000;
  const bool at_limit = stop.cause == format::kReachedMaxSize;
  const uint64_t fitting = at_limit ? stop.file_bytes : stop.file_bytes / 2;
  const uint64_t bytes = std::max(fitting, kLeastUsefulBytes);
  const std::string size = bytes > kMegabyte / 2
                               ? fmt::format("{}MB", (bytes + (kMegabyte / 2)) / kMegabyte)
                               : fmt::format("{}kB", bytes / 1000);
  const auto needs_markers = [](const StreamProgress& stream) {
    return stream.traits().reports_in_batches;
  };
  const std::string markers = any_stream(blame, needs_markers) ? " --pinpoint" : "";
  return {at_limit ? "Run it again with --keep-last, which keeps the newest launches:"
                   : "Make room for the trace, or choose another place with -o. Then run it again "
                     "with --keep-last, which keeps the newest launches:",
          recording_command("--keep-last " + size + markers, manifest)};
}

}  // namespace

Wording wording_of(Doubt doubt) {
  return kDoubts.at(static_cast<size_t>(doubt));
}

std::string_view name_of(Cause cause) {
  return kCauses.at(static_cast<size_t>(cause)).name;
}

std::string command_text(const std::vector<std::string>& words) {
  return elide_end(printable(command_line(words)), 60);
}

std::string ending_sentence(const ProcessBlame& blame) {
  return fmt::format("P{} ({}) {}.", process_text(*blame.process).substr(1),
                     command_text(blame.process->command()), ending_text(blame.ending));
}

std::string fault_sentence(const read::Fault& fault) {
  const std::string_view hint =
      fault.error == traits_of(fault.backend).assert_error && !fault.error.empty()
          ? " An assert failed in a kernel. Its message, on the "
            "program's standard error, names the function."
          : "";
  return printable(
      fmt::format("Its device faulted: {}, {} at {}.{}", fault.error,
                  fault.function.empty() ? "reported" : "returned by " + fault.function,
                  duration_text(fault.time_ns), hint));
}

std::string verdict_text(const Blame& blame) {
  if (const ProcessBlame* process = blame.first_out_of_memory()) {
    return shortage_sentence(process->fatal_shortage());
  }
  if (blame.hangs_in_collective) {
    return collective_verdict(blame.collectives);
  }
  const CauseWording& cause = kCauses.at(static_cast<size_t>(blame.cause));
  if (blame.certain()) {
    return fmt::format("Certain: this launch {}.", cause.deed);
  }
  if (blame.suspects.empty() && blame.doubts.empty()) {
    if (blame.cause == Cause::kRunning &&
        any_stream(blame, std::mem_fn(&StreamProgress::may_be_idle))) {
      return "No launch is known to hang. Whether the last few have finished shows only once the "
             "program waits for them, or launches more.";
    }
    return std::string(cause.without_suspects);
  }
  const std::string stop = blame.stop ? ' ' + stop_sentence(*blame.stop, cause) : "";
  if (may_have_lost_culprit(blame)) {
    return fmt::format(
        "Not certain: the guilty launch may no longer be in the trace, because nothing that the "
        "trace still holds of its stream has finished. The trace has {}.{}",
        counted(blame.suspects.size(), "suspect", "suspects"), stop);
  }
  if (!blame.suspects.empty()) {
    return fmt::format("Not certain: {} for the launch that {}.{}",
                       counted(blame.suspects.size(), "suspect", "suspects"), cause.deed, stop);
  }
  if (blame.cause == Cause::kRunning) {
    return blame.stop ? "The trace cannot show whether a launch hangs." + stop
                      : "No recorded launch is known to hang, but the trace may lack some work.";
  }
  return blame.stop ? "No suspect." + stop
                    : fmt::format("No suspect: the trace does not show what was running when {}.",
                                  cause.event);
}

bool suspects_have_sites(const Blame& blame) {
  return std::ranges::any_of(blame.suspects, [](const read::Launch* suspect) {
    return read::stack_of(*suspect) != nullptr;
  });
}

std::optional<Rerun> rerun_advice(const Blame& blame) {
  const read::Manifest manifest = blame.trace->manifest().value_or(read::Manifest());
  if (blame.stop) {
    return keep_last_advice(blame, *blame.stop, manifest);
  }
  if (may_have_lost_culprit(blame)) {
    return more_room_advice(blame, manifest);
  }
  if (blame.doubts.contains(Doubt::kCounted)) {
    return Rerun{"To see whether it is, run it again and record those calls:",
                 recording_command("--blas-level1", manifest)};
  }
  const bool wants_stacks = manifest.stacks || !suspects_have_sites(blame);
  if (blame.doubts.contains(Doubt::kUntimed)) {
    return Rerun{"To find the very launch, run it again without --light:",
                 recording_command(wants_stacks ? "--stacks" : "", manifest)};
  }
  const bool lacks_markers =
      blame.doubts.contains(Doubt::kSparseMarkers) || blame.doubts.contains(Doubt::kNoMarkers);
  if (!lacks_markers || manifest.pinpoint || blame.hangs_in_collective) {
    return std::nullopt;
  }
  return Rerun{"To find the very launch, run it again with a marker behind each:",
               recording_command(fmt::format("{}--pinpoint{}", manifest.light ? "--light " : "",
                                             wants_stacks ? " --stacks" : ""),
                                 manifest)};
}

}  // namespace kerntap::tool
