#include "analysis/blame.hpp"

#include <algorithm>
#include <csignal>

#include "read/in_parallel.hpp"
#include "read/progress.hpp"

namespace kerntap::analysis {
namespace {

using Kind = read::Ending::Kind;
using Taker = read::Ending::Taker;
using Streams = std::vector<const Stream*>;

Cause cause_of(const read::Process& process, const read::Ending& ending) {
  if (process.catalog().fault()) {
    return Cause::kDeviceFault;
  }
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

Standings::value_type standing_of(const Stream& stream) {
  return {stream.last_finished ? stream.last_finished->id : 0, stream.running.front()->id};
}

bool runs_on_host(const Stream& stream) {
  return stream.backend == KERNTAP_BACKEND_CPU ||
         (stream.device != nullptr && stream.device->has(KERNTAP_TRAIT_ON_HOST));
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

/// Works out one process's suspects, and what speaks against being sure of them.
class Judge {
 public:
  Judge(const read::Process& process, const read::Ending& ending, Frontier frontier)
      : process_(process),
        several_threads_(frontier.several_threads),
        may_hide_launches_(frontier.may_hide_launches),
        blame_{
            {.cause = cause_of(process, ending)}, &process, ending, std::move(frontier.streams)} {}

  ProcessBlame decide(const Blame& whole, const Standings& earlier) {
    const Streams streams = narrow_by_thread(streams_in_question(earlier));
    if (blame_.cause == Cause::kRunning && !streams.empty()) {
      blame_.cause = Cause::kHang;
    }
    for (const Stream* stream : streams) {
      blame_.suspects.insert(blame_.suspects.end(), stream->running.begin(), stream->running.end());
      doubt_stream(*stream, streams.size() > 1);
      doubt_ending(*stream, whole);
    }
    if (!streams.empty() || blame_.cause >= Cause::kCrash) {
      doubt(Doubt::kSeveralStreams, streams.size() > 1);
      doubt_recording(whole.trace->manifest().value_or(read::Manifest()));
    }
    return std::move(blame_);
  }

 private:
  void doubt(Doubt which, bool applies) {
    if (applies) {
      blame_.doubts.insert(which);
    }
  }

  [[nodiscard]] bool can_explain(const Stream& stream, const Standings& earlier) const {
    const std::optional<read::Fault>& fault = process_.catalog().fault();
    switch (blame_.cause) {
      case Cause::kDeviceFault:
        return fault && stream.backend == fault->backend;
      case Cause::kCrash:
        return runs_on_host(stream) || blame_.ending.number == SIGABRT;
      case Cause::kRunning:
        return earlier.contains(standing_of(stream));
      default:
        return blame_.cause != Cause::kNone;
    }
  }

  [[nodiscard]] Streams streams_in_question(const Standings& earlier) const {
    Streams streams;
    for (const Stream& stream : blame_.streams) {
      if (!stream.running.empty() && can_explain(stream, earlier)) {
        streams.push_back(&stream);
      }
    }
    return streams;
  }

  [[nodiscard]] bool is_main_thread(const Stream& stream) const {
    return stream.is_thread && stream.number == process_.pid();
  }

  /// A launch that the crashing thread was in clears the others, but for the kernels that a driver
  /// may have been running inside it.
  [[nodiscard]] Streams narrow_by_thread(Streams streams) const {
    const auto is_main = [this](const Stream* stream) { return is_main_thread(*stream); };
    if (blame_.cause == Cause::kCrash && blame_.ending.taker == Taker::kMainThread &&
        std::ranges::any_of(streams, is_main)) {
      std::erase_if(streams, [&is_main](const Stream* stream) {
        return stream->backend == KERNTAP_BACKEND_CPU && !is_main(stream);
      });
    }
    return streams;
  }

  void doubt_stream(const Stream& stream, bool among_others) {
    const bool several = stream.running.size() > 1;
    // Something did fault, crash or hang. But a launch may have ended long before a kill.
    const bool has_culprit = blame_.cause >= Cause::kHang;
    doubt(stream.backend == KERNTAP_BACKEND_CUDA ? Doubt::kNoMarkers : Doubt::kLateOutcomes,
          !stream.prompt && (several || among_others || !has_culprit));
    doubt(Doubt::kOutOfOrder, several && stream.out_of_order);
    doubt(Doubt::kDisordered, several && stream.disordered);
    doubt(Doubt::kGraph, several && stream.is_exact());
    doubt(Doubt::kUnseenWork, stream.running.front()->fact(KERNTAP_FACT_BEHIND_UNSEEN).has_value());
    doubt(Doubt::kOpenGate, stream.backend == KERNTAP_BACKEND_OPENCL &&
                                process_.counter(KERNTAP_COUNTER_OPEN_GATES) != 0);
    for (const read::Note& note : process_.catalog().notes()) {
      doubt(Doubt::kLoss, note.backend == stream.backend && note.code != KERNTAP_NOTE_ATTACHED &&
                              note.code != KERNTAP_NOTE_NO_MARKERS);
    }
  }

  void doubt_ending(const Stream& stream, const Blame& whole) {
    doubt(Doubt::kExit, blame_.cause == Cause::kExit);
    doubt(Doubt::kEndingUnknown, blame_.cause == Cause::kUnknown && !was_likely_killed(whole));
    if (blame_.cause != Cause::kCrash) {
      return;
    }
    if (blame_.ending.number == SIGABRT && stream.backend != KERNTAP_BACKEND_CPU) {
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

  void doubt_recording(const read::Manifest& manifest) {
    const auto counted = [this](kerntap_counter counter) { return process_.counter(counter) > 0; };
    const read::Damage damage = process_.damage();
    doubt(Doubt::kLoss, counted(KERNTAP_COUNTER_LOST_LAUNCHES) ||
                            counted(KERNTAP_COUNTER_LOST_OUTCOMES) ||
                            counted(KERNTAP_COUNTER_TOO_DEEP) || process_.stop_errno() != 0 ||
                            process_.cut_bytes() > 0 || damage.bytes > 0 || damage.launches > 0);
    doubt(Doubt::kUnrecorded,
          counted(KERNTAP_COUNTER_FILTERED) || counted(KERNTAP_COUNTER_PAUSES) || manifest.paused);
    doubt(Doubt::kUnseenWork, counted(KERNTAP_COUNTER_UNSEEN_WORK));
    doubt(Doubt::kOverwritten, may_hide_launches_);
  }

  const read::Process& process_;
  bool several_threads_;
  bool may_hide_launches_;
  ProcessBlame blame_;
};

/// A process that has nothing to show for it counts only if it faulted or crashed.
Cause weight_of(const ProcessBlame& process) {
  const bool counts = !process.suspects.empty() || process.cause >= Cause::kCrash ||
                      process.cause == Cause::kRunning;
  return counts ? process.cause : Cause::kNone;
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
    }
  }
}

void conclude(Blame& blame) {
  clear_bystanders(blame);
  for (const ProcessBlame& process : blame.processes) {
    blame.cause = std::max(blame.cause, weight_of(process));
    for (const Stream& stream : process.streams) {
      if (process.ending.kind == Kind::kRunning && !stream.running.empty()) {
        blame.standings.insert(standing_of(stream));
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
    }
  }
}

}  // namespace

Blame find_blame(read::Trace& trace, const Standings& earlier) {
  // Those of live processes come first, so that the launches which they name are read after.
  std::vector<read::Markers> markers;
  for (const auto& process : trace.processes()) {
    markers.push_back(process->alive() ? read::read_markers(*process) : read::Markers());
  }
  trace.update();
  markers.resize(trace.processes().size());
  const read::Step step = trace.reading("looking for launches in flight");
  Blame blame{{}, &trace, read::leading_program(trace)};
  const std::vector<read::Ending> endings = read::process_endings(trace);
  blame.processes.reserve(endings.size());
  const auto read_one = [&](size_t place) {
    read::Process& process = *trace.processes()[place];
    return find_frontier(process,
                         process.alive() ? std::move(markers[place]) : read::read_markers(process));
  };
  read::in_parallel(endings.size(), read_one, [&](Frontier frontier) {
    const size_t place = blame.processes.size();
    Judge judge(*trace.processes()[place], endings[place], std::move(frontier));
    blame.processes.push_back(judge.decide(blame, earlier));
  });
  conclude(blame);
  blame.loss = measure_loss(trace);
  return blame;
}

}  // namespace kerntap::analysis
