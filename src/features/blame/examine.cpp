#include "features/blame/examine.hpp"

#include <algorithm>
#include <csignal>

#include "features/blame/blind_spots.hpp"
#include "features/blame/out_of_memory.hpp"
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

/// Whether a process whose ending is unknown was probably killed from outside. That is so if the
/// program was killed, or if `kerntap run` was and therefore wrote no ending. A shell whose child
/// was killed exits with 128 plus the signal.
bool was_likely_killed(const Blame& whole) {
  const read::Ending& program = whole.program.ending;
  if (program.kind == Kind::kUnknown) {
    return !whole.trace->manifest().value_or(read::Manifest()).command.empty();
  }
  const int signal = program.kind == Kind::kSignalled ? program.number : program.number - 128;
  return signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

/// Whether a device's fault that is not in the trace may be what ended the process.
bool may_hide_fault(const read::Process& process, const read::Ending& ending, const Blame& whole) {
  const Cause cause = cause_of(ending);
  return !process.catalog().fault() && (cause == Cause::kCrash || cause == Cause::kExit ||
                                        (cause == Cause::kUnknown && !was_likely_killed(whole)));
}

Doubt why_ends_are_unknown(const StreamProgress& stream) {
  if (stream.marker_spacing > 1 && !stream.has(KERNTAP_TRAIT_PROMPT)) {
    return Doubt::kSparseMarkers;
  }
  if (stream.traits().reports_in_batches) {
    return Doubt::kNoMarkers;
  }
  return stream.running.back()->status == read::Status::kUntimed ? Doubt::kUntimed
                                                                 : Doubt::kLateOutcomes;
}

/// Works out one process's suspects, and what speaks against being sure of them.
class Judge {
 public:
  explicit Judge(ProcessBlame& blame) : blame_(blame), process_(*blame.process) {}

  void decide(const Blame& whole, const StreamPositions& earlier,
              const std::vector<BlindSpot>& blind_spots) {
    blame_.cause = process_.catalog().fault() ? Cause::kDeviceFault : cause_of(blame_.ending);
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
    if (!streams.empty() || !may_be_healthy || whole.program.ending.is_failure() ||
        was_likely_killed(whole)) {
      doubt_recording(blind_spots);
    }
    doubt(Doubt::kOverwritten,
          blame_.may_lack_quiet_streams && blame_.certain() && !streams.front()->is_thread);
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

  /// In light mode, the last launches of a stream look unfinished even when all is well, so they
  /// become suspects only if something else shows a problem. In a live process, that is a wait for
  /// the device during which no stream moves.
  [[nodiscard]] bool suspects_streams_that_may_be_idle(const StreamPositions& earlier) const {
    const auto has_moved = [&earlier](const StreamProgress& stream) {
      return !stream.is_thread && !stream.running.empty() && !earlier.contains(position_of(stream));
    };
    return blame_.cause >= Cause::kKilled ||
           (blame_.waits_for_device &&
            (blame_.cause != Cause::kRunning || std::ranges::none_of(blame_.streams, has_moved)));
  }

  [[nodiscard]] Streams streams_in_question(const StreamPositions& earlier) const {
    const bool takes_all = suspects_streams_that_may_be_idle(earlier);
    Streams streams;
    for (const StreamProgress& stream : blame_.streams) {
      if (!stream.running.empty() && can_explain(stream.backend, stream.runs_on_host()) &&
          (takes_all || !stream.may_be_idle) &&
          (blame_.cause != Cause::kRunning || earlier.contains(position_of(stream)))) {
        streams.push_back(&stream);
      }
    }
    return streams;
  }

  [[nodiscard]] bool is_main_thread(const StreamProgress& stream) const {
    return stream.is_thread && stream.number == process_.pid();
  }

  /// If the main thread crashed inside a CPU launch, the other threads' launches are innocent. A
  /// device's launches stay suspect, since a driver may have been running one on that thread.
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
    // After a fault, a crash or a hang, a lone unfinished launch is the culprit. After a kill, it
    // may have finished long before without the driver saying so.
    const bool has_culprit = blame_.cause >= Cause::kHang;
    const bool is_replay = several && stream.is_bounded() &&
                           are_one_replay(*stream.running.front(), *stream.running.back());
    doubt(why_ends_are_unknown(stream),
          !stream.prompt && ((several && !is_replay) || among_others || !has_culprit));
    doubt(Doubt::kSlowUntimed, blame_.cause == Cause::kHang && several && !stream.prompt &&
                                   stream.running.back()->status == read::Status::kUntimed);
    doubt(Doubt::kOutOfOrder, several && stream.out_of_order);
    doubt(Doubt::kDisordered, several && stream.disordered);
    doubt(Doubt::kGraph, is_replay);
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
      // If another thread took the signal, and the program's own code is known to run only on the
      // main thread, then it was a driver's thread that ran a kernel.
      doubt(Doubt::kWhichThread, blame_.ending.taker != Taker::kOtherThread || stream.is_thread ||
                                     blame_.several_threads ||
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

  ProcessBlame& blame_;
  const read::Process& process_;
};

/// The weightiest cause among the processes that count. One that crashed or is running always
/// counts, and so does one with a suspect. If none has a suspect, those count that may lack one.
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

/// Once one task of a job has failed, the launcher ends the others wherever they are. What they had
/// in flight is then no suspect.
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
    // A missing tap alone is no reason to think that a program without launches had some.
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
      if (process.ending.kind == Kind::kRunning && !stream.running.empty() &&
          (!stream.may_be_idle || process.waits_for_device)) {
        blame.positions.insert(position_of(stream));
      }
    }
  }
  for (const ProcessBlame& process : blame.processes) {
    // A child that crashed shows only as an unknown ending, yet it may be why its parent aborted.
    const bool counts = blame.cause < Cause::kCrash || process.cause >= Cause::kCrash ||
                        (blame.cause == Cause::kCrash && process.cause == Cause::kUnknown);
    if (counts && (blame.cause == Cause::kOutOfMemory) == (process.cause == Cause::kOutOfMemory)) {
      if (!blame.suspects.empty() && !process.suspects.empty()) {
        blame.doubts.insert(Doubt::kSeveralStreams);
      }
      blame.suspects.insert(blame.suspects.end(), process.suspects.begin(), process.suspects.end());
      blame.doubts.insert(process.doubts.begin(), process.doubts.end());
      blame.stop = blame.stop ? blame.stop : process.stop;
    }
  }
  if (blame.cause != Cause::kOutOfMemory) {
    doubt_missing_program(blame);
    doubt_missing_processes(blame);
  }
  // A suspect stays guilty even if it crashed inside a BLAS call that was only counted. So such
  // calls matter only if there is no suspect.
  if (blame.cause == Cause::kCrash && blame.suspects.empty() &&
      count_calls(*blame.trace).calls > 0) {
    blame.doubts.insert(Doubt::kCounted);
  }
}

/// A watchdog aborts the ranks that wait too long in a collective. Any other crash or fault is more
/// likely the reason why the ranks are uneven than its result.
void add_collectives_to(Blame& blame, const StreamPositions& earlier) {
  blame.collectives = blame_collectives(*blame.trace, earlier);
  blame.positions.insert(blame.collectives.positions.begin(), blame.collectives.positions.end());
  const auto failed_first = [&blame](const ProcessBlame& one) {
    return one.cause >= Cause::kCrash &&
           (one.cause != Cause::kCrash || one.ending.number != SIGABRT ||
            blame.collectives.lacks(*one.process));
  };
  if (blame.collectives.explains() && std::ranges::none_of(blame.processes, failed_first)) {
    blame.hangs_in_collective = true;
    blame.cause = Cause::kHang;
  }
}

}  // namespace

const ProcessBlame* Blame::first_out_of_memory() const {
  const ProcessBlame* first = nullptr;
  for (const ProcessBlame& one : processes) {
    if (cause == Cause::kOutOfMemory && one.cause == cause &&
        (first == nullptr ||
         one.fatal_shortage().refusal.time_ns < first->fatal_shortage().refusal.time_ns)) {
      first = &one;
    }
  }
  return first;
}

Blame find_blame(read::Trace& trace, const StreamPositions& earlier, bool has_all_tasks) {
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
  const MemoryJudge memory_judge(selection, blame.program.ending, endings);
  blame.processes.reserve(endings.size());
  const auto read_one = [&](size_t place) {
    read::Process& process = *trace.processes()[place];
    read::Markers own = process.alive() ? std::move(markers[place]) : read::read_markers(process);
    own.copies_may_be_stale = may_hide_fault(process, endings[place], blame);
    return find_frontier(selection, read::unsettled_part(process), std::move(own));
  };
  read::in_parallel(endings.size(), read_one, [&](Frontier frontier) {
    const size_t place = blame.processes.size();
    const read::Process& process = *trace.processes()[place];
    const bool lacks_tap = std::ranges::count(untapped, process.pid(), &read::Untapped::pid) > 0;
    blame.processes.push_back({{}, std::move(frontier), &process, endings[place]});
    ProcessBlame& own = blame.processes.back();
    const std::vector<BlindSpot> blind_spots = find_blind_spots(process, own, manifest, lacks_tap);
    Judge(own).decide(blame, earlier, blind_spots);
    memory_judge.decide(own, *trace.processes()[place], blind_spots);
  });
  blame.loss = measure_loss(trace);
  conclude(blame);
  if (const ProcessBlame* first = blame.first_out_of_memory()) {
    add_growth(blame.processes[static_cast<size_t>(first - blame.processes.data())], trace);
  }
  if (has_all_tasks) {
    add_collectives_to(blame, earlier);
  }
  return blame;
}

}  // namespace kerntap::tool
