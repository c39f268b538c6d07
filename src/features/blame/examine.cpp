#include "features/blame/examine.hpp"

#include <algorithm>
#include <csignal>

#include "features/blame/blind_spots.hpp"
#include "query/counted_calls.hpp"
#include "read/file/progress.hpp"
#include "read/support/in_parallel.hpp"

namespace kerntap::tool {
namespace {

using Kind = read::Ending::Kind;
using Taker = read::Ending::Taker;
using Streams = std::vector<const StreamProgress*>;

Cause cause_of(const read::Ending& ending) {
  switch (ending.kind) {
    case Kind::kRunning:
      return Cause::kRunning;
    case Kind::kSignalled:
      return ending.is_crash() ? Cause::kCrash : Cause::kKilled;
    case Kind::kExited:
      return ending.number != 0 ? Cause::kExit : Cause::kNone;
    case Kind::kUnknown:
      return Cause::kUnknown;
    default:
      return Cause::kNone;
  }
}

StreamPositions::value_type position_of(const StreamProgress& stream) {
  return {stream.last_finished ? stream.last_finished->id : 0, stream.running.front()->id};
}

/// Whether a process whose ending is unknown was killed from outside: with the program, or with
/// `kerntap run`, which then wrote no ending. A shell adds 128 to its child's signal.
bool was_likely_killed(const Blame& whole) {
  const read::Ending& program = whole.program.ending;
  if (program.kind == Kind::kUnknown) {
    return !whole.trace->manifest().value_or(read::Manifest()).command.empty();
  }
  const int signal = program.kind == Kind::kSignalled ? program.number : program.number - 128;
  return signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

bool has_failed(const Blame& whole) {
  return whole.program.ending.is_failure() || was_likely_killed(whole);
}

/// Works out one process's suspects, and what speaks against being sure of them.
class Judge {
 public:
  Judge(const read::Process& process, const read::Ending& ending, Frontier frontier)
      : process_(process),
        several_threads_(frontier.several_threads),
        blame_{{.cause = process.catalog().fault() ? Cause::kDeviceFault : cause_of(ending)},
               &process,
               ending,
               std::move(frontier.streams),
               frontier.from_ns} {}

  ProcessBlame decide(const Blame& whole, const StreamPositions& earlier,
                      const std::vector<BlindSpot>& blind_spots) {
    const Streams streams = narrow_by_thread(streams_in_question(earlier));
    if (blame_.cause == Cause::kRunning && !streams.empty()) {
      blame_.cause = Cause::kHang;
    }
    for (const StreamProgress* stream : streams) {
      blame_.suspects.insert(blame_.suspects.end(), stream->running.begin(), stream->running.end());
      doubt_stream(*stream, streams.size() > 1);
      doubt_ending(*stream, whole);
    }
    doubt(Doubt::kSeveralStreams, streams.size() > 1);
    // The helpers of a healthy program often leave by `_exit`, or with a status other than 0.
    const bool may_be_healthy = blame_.cause == Cause::kExit || blame_.cause == Cause::kUnknown;
    if (!streams.empty() || !may_be_healthy || has_failed(whole)) {
      doubt_recording(blind_spots);
    }
    return std::move(blame_);
  }

 private:
  void doubt(Doubt which, bool applies) {
    if (applies) {
      blame_.doubts.insert(which);
    }
  }

  /// Whether work could have caused the process's ending, be it a recorded launch or a blind spot.
  /// Without a `backend`, the work may be on any.
  [[nodiscard]] bool can_explain(std::optional<kerntap_backend> backend, bool on_host) const {
    if (const std::optional<read::Fault>& fault = process_.catalog().fault()) {
      return backend.value_or(fault->backend) == fault->backend;
    }
    if (blame_.cause == Cause::kCrash) {
      return on_host || blame_.ending.number == SIGABRT;
    }
    return blame_.cause != Cause::kNone;
  }

  [[nodiscard]] Streams streams_in_question(const StreamPositions& earlier) const {
    Streams streams;
    for (const StreamProgress& stream : blame_.streams) {
      if (!stream.running.empty() && can_explain(stream.backend, stream.runs_on_host()) &&
          (blame_.cause != Cause::kRunning || earlier.contains(position_of(stream)))) {
        streams.push_back(&stream);
      }
    }
    return streams;
  }

  [[nodiscard]] bool is_main_thread(const StreamProgress& stream) const {
    return stream.is_thread && stream.number == process_.pid();
  }

  /// A launch that the crashing thread was in clears the others, but for the kernels that a driver
  /// may have been running inside it.
  [[nodiscard]] Streams narrow_by_thread(Streams streams) const {
    const auto is_main = [this](const StreamProgress* stream) { return is_main_thread(*stream); };
    if (blame_.cause == Cause::kCrash && blame_.ending.taker == Taker::kMainThread &&
        std::ranges::any_of(streams, is_main)) {
      std::erase_if(streams, [&is_main](const StreamProgress* stream) {
        return stream->traits().is_host && !is_main(stream);
      });
    }
    return streams;
  }

  void doubt_stream(const StreamProgress& stream, bool among_others) {
    const bool several = stream.running.size() > 1;
    // Something did fault, crash or hang. But a launch may have ended long before a kill.
    const bool has_culprit = blame_.cause >= Cause::kHang;
    doubt(stream.traits().reports_in_batches ? Doubt::kNoMarkers : Doubt::kLateOutcomes,
          !stream.prompt && (several || among_others || !has_culprit));
    doubt(Doubt::kOutOfOrder, several && stream.out_of_order);
    doubt(Doubt::kDisordered, several && stream.disordered);
    doubt(Doubt::kGraph, several && stream.is_exact());
    doubt(Doubt::kOpenGate,
          stream.traits().has_user_events && process_.counter(KERNTAP_COUNTER_OPEN_GATES) != 0);
  }

  void doubt_ending(const StreamProgress& stream, const Blame& whole) {
    doubt(Doubt::kExit, blame_.cause == Cause::kExit);
    doubt(Doubt::kEndingUnknown, blame_.cause == Cause::kUnknown && !was_likely_killed(whole));
    if (blame_.cause != Cause::kCrash) {
      return;
    }
    if (blame_.ending.number == SIGABRT && !stream.traits().is_host) {
      doubt(Doubt::kAbort, true);
    } else if (blame_.ending.taker == Taker::kMainThread) {
      doubt(Doubt::kMainThread, !is_main_thread(stream));
    } else {
      // It was a driver's thread in a kernel, if nothing shows that the program's code runs on
      // others.
      doubt(Doubt::kWhichThread, blame_.ending.taker != Taker::kOtherThread || stream.is_thread ||
                                     several_threads_ ||
                                     process_.counter(KERNTAP_COUNTER_CALLBACKS) > 0);
    }
  }

  void doubt_recording(const std::vector<BlindSpot>& blind_spots) {
    for (const BlindSpot& spot : blind_spots) {
      doubt(spot.doubt, can_explain(spot.backend, spot.may_run_on_host));
    }
    if (blame_.doubts.contains(Doubt::kStopped)) {
      blame_.stop = {.cause = process_.stop_errno(), .file_bytes = process_.header().file_bytes};
    }
  }

  const read::Process& process_;
  bool several_threads_;
  ProcessBlame blame_;
};

/// A process that only ended, with no suspect, gives the cause only where no process has a suspect,
/// and only if its trace may lack one.
Cause leading_cause(const std::vector<ProcessBlame>& processes) {
  const bool any_suspect =
      std::ranges::any_of(processes, [](const ProcessBlame& one) { return !one.suspects.empty(); });
  Cause cause = Cause::kNone;
  for (const ProcessBlame& one : processes) {
    if (one.cause >= Cause::kCrash || one.cause == Cause::kRunning ||
        !(any_suspect ? one.suspects.empty() : one.doubts.empty())) {
      cause = std::max(cause, one.cause);
    }
  }
  return cause;
}

/// Once a job's task has failed, its launcher ends the others wherever they are.
void clear_bystanders(Blame& blame) {
  std::set<std::optional<uint32_t>> failed;
  for (const read::Program& program : read::programs_of(*blame.trace)) {
    if (program.task && program.failed_by_itself()) {
      failed.insert(program.task);
    }
  }
  for (ProcessBlame& one : blame.processes) {
    if (!failed.empty() && !failed.contains(one.process->task()) && one.cause < Cause::kCrash) {
      one.suspects.clear();
      one.doubts.clear();
      one.stop.reset();
    }
  }
}

/// A program that failed has no file if it could not create one, or if all its launches were left
/// out. Then no process of the trace speaks for it.
void doubt_missing_program(Blame& blame) {
  const auto is_program = [&blame](const ProcessBlame& one) {
    return blame.program.is(*one.process);
  };
  if (!blame.program.ending.is_failure() || !blame.suspects.empty() ||
      std::ranges::any_of(blame.processes, is_program)) {
    return;
  }
  if (const format::RunStatus status = blame.trace->run_status(); status.processes > 0) {
    blame.stop = {.cause = static_cast<int>(status.stop_errno)};
    blame.doubts.insert(Doubt::kStopped);
  } else if (blame.loss.unreadable_files > 0) {
    blame.doubts.insert(Doubt::kLostProcess);
  }
  for (const BlindSpot& spot :
       blind_spots_of_settings(blame.trace->manifest().value_or(read::Manifest()))) {
    // That a tap is missing does not suggest that a program with no launches had any.
    if (!spot.backend) {
      blame.doubts.insert(spot.doubt);
    }
  }
  if (!blame.doubts.empty()) {
    blame.cause = std::max(blame.cause, cause_of(blame.program.ending));
  }
}

/// Another process may be missing too: it could not create its file, the file's header is damaged,
/// or it is a rank that never joined. A rank cannot make another crash, but can leave it waiting.
void doubt_missing_processes(Blame& blame) {
  if (blame.cause != Cause::kNone && !blame.stop &&
      (blame.trace->run_status().processes > 0 || blame.loss.unreadable_files > 0 ||
       (!blame.loss.missing_tasks.empty() && blame.cause < Cause::kCrash))) {
    blame.doubts.insert(Doubt::kLostProcess);
  }
}

void conclude(Blame& blame) {
  clear_bystanders(blame);
  blame.cause = leading_cause(blame.processes);
  for (const ProcessBlame& process : blame.processes) {
    for (const StreamProgress& stream : process.streams) {
      if (process.ending.kind == Kind::kRunning && !stream.running.empty()) {
        blame.positions.insert(position_of(stream));
      }
    }
  }
  for (const ProcessBlame& process : blame.processes) {
    // A child's crash is an unknown ending, and may be why its parent aborted.
    if (blame.cause < Cause::kCrash || process.cause >= Cause::kCrash ||
        (blame.cause == Cause::kCrash && process.cause == Cause::kUnknown)) {
      if (!blame.suspects.empty() && !process.suspects.empty()) {
        blame.doubts.insert(Doubt::kSeveralStreams);
      }
      blame.suspects.insert(blame.suspects.end(), process.suspects.begin(), process.suspects.end());
      blame.doubts.insert(process.doubts.begin(), process.doubts.end());
      blame.stop = blame.stop ? blame.stop : process.stop;
    }
  }
  doubt_missing_program(blame);
  doubt_missing_processes(blame);
  // A counted call inside a suspect would not clear it, so this matters only if there is none.
  if (blame.cause == Cause::kCrash && blame.suspects.empty() &&
      count_calls(*blame.trace).calls > 0) {
    blame.doubts.insert(Doubt::kCounted);
  }
}

}  // namespace

Blame find_blame(read::Trace& trace, const StreamPositions& earlier) {
  // The markers of a live process are read before its file is, so that the file has every launch
  // that they name.
  std::vector<read::Markers> markers;
  for (const auto& process : trace.processes()) {
    markers.push_back(process->alive() ? read::read_markers(*process) : read::Markers());
  }
  trace.update();
  markers.resize(trace.processes().size());
  const Selection selection(trace);
  const read::Step step = selection.reading("looking for launches in flight");
  Blame blame{{}, &trace, read::leading_program(trace)};
  const std::vector<read::Ending> endings = read::process_endings(trace);
  const read::Manifest manifest = trace.manifest().value_or(read::Manifest());
  const std::vector<read::Untapped> untapped = trace.untapped();
  blame.processes.reserve(endings.size());
  const auto read_one = [&](size_t place) {
    read::Process& process = *trace.processes()[place];
    return find_frontier(selection, read::unsettled_part(process),
                         process.alive() ? std::move(markers[place]) : read::read_markers(process));
  };
  read::in_parallel(endings.size(), read_one, [&](Frontier frontier) {
    const size_t place = blame.processes.size();
    const read::Process& process = *trace.processes()[place];
    const std::vector<BlindSpot> blind_spots =
        find_blind_spots(process, frontier, manifest,
                         std::ranges::count(untapped, process.pid(), &read::Untapped::pid) > 0);
    Judge judge(process, endings[place], std::move(frontier));
    blame.processes.push_back(judge.decide(blame, earlier, blind_spots));
  });
  blame.loss = measure_loss(trace);
  conclude(blame);
  return blame;
}

}  // namespace kerntap::tool
