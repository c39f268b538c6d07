// Draws a verdict on which launch crashed or hung, from how each process ended and what it was
// doing.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "features/blame/frontier.hpp"
#include "features/collectives/collectives.hpp"
#include "features/memory/memory.hpp"
#include "query/loss.hpp"
#include "read/ending.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// What there is to explain in a process. If processes differ, the cause that comes last in this
/// list is the most likely origin of the trouble.
enum class Cause : uint8_t {
  kNone,
  kRunning,
  kExit,
  kUnknown,
  kKilled,
  kHang,
  kCrash,
  kOutOfMemory,
  kDeviceFault
};

/// The reasons why `blame` may not be certain. verdict.cpp has a sentence for each, in this order.
enum class Doubt : uint8_t {
  // The recorded launches leave more than one answer.
  kSparseMarkers,  ///< Without --pinpoint, a CUDA stream has a progress marker only now and then.
  /// CUDA reports finished launches in batches, and a crash loses the last batch. Without markers,
  /// the trace cannot tell which of those launches had finished.
  kNoMarkers,
  kUntimed,       ///< In light mode, the tap watches only a few launches of an OpenCL queue.
  kLateOutcomes,  ///< An OpenCL driver may report them late too.
  kOutOfOrder,    ///< The queue may run its launches in any order.
  kDisordered,    ///< The trace may not have the launches in the order in which they ran.
  kGraph,
  kSeveralStreams,
  kSlowUntimed,  ///< Light mode cannot tell slow launches from a hang.
  // The trace lacks work that may have been running.
  kStopped,  ///< The process's file could not grow.
  kLoss,
  kLostProcess,
  kFiltered,
  kPaused,
  kLevel,
  kCounted,  ///< Calls of BLAS level 1 were only counted.
  kTapLeftOut,
  kTapFailed,
  kOverwritten,
  kUnseenWork,
  kUnseenRecovery,  ///< So the process may have got over a refused allocation.
  // Something other than a launch may have gone wrong.
  kOpenGate,    ///< An OpenCL user event was never set.
  kMainThread,  ///< The main thread took the signal, and the suspect did not run there.
  kWhichThread,
  kAbort,
  kEndingUnknown,
  kExit,
};

/// A recorder that stopped before its process did.
struct RecordingStop {
  int cause = 0;  ///< An errno value, or format::kReachedMaxSize.
  uint64_t file_bytes = 0;
};

/// The launches that may have caused a failure, and the reasons not to be sure of them.
struct Verdict {
  Cause cause = Cause::kNone;
  std::vector<const read::Launch*> suspects;
  std::set<Doubt> doubts;
  std::optional<RecordingStop> stop;  ///< Set along with Doubt::kStopped.

  [[nodiscard]] bool certain() const { return suspects.size() == 1 && doubts.empty(); }
};

/// The verdict on one process. Its suspects point into its own streams.
struct ProcessBlame : Verdict, Frontier {
  const read::Process* process = nullptr;
  read::Ending ending;
  /// Its last refused allocation, if that may bear on a failure. It is the cause only if `cause`
  /// says so.
  std::optional<Shortage> shortage;
  std::optional<MemoryGrowth> growth;  ///< What led up to that cause.

  /// The shortage of a process whose cause is Cause::kOutOfMemory, which always has one.
  [[nodiscard]] const Shortage& fatal_shortage() const {
    return shortage.value();  // NOLINT(bugprone-unchecked-optional-access): it throws otherwise.
  }
};

/// Where each busy stream stood: its last finished launch, and its first that may be running.
using StreamPositions = std::set<std::tuple<uint64_t, uint64_t>>;

/// Which launch crashed or hung. It points into its trace and into itself, so it must not be
/// copied. If a process crashed or its device faulted, the verdict leaves out those that merely
/// ended, since they are likely to have ended because of it.
struct Blame : Verdict {
  const read::Trace* trace = nullptr;
  read::Program program;
  std::vector<ProcessBlame> processes;
  StreamPositions positions;  ///< Those of the live processes.
  Loss loss;
  CollectiveBlame collectives;
  bool hangs_in_collective = false;  ///< If so, that is the verdict, and the cause is kHang.

  /// The process that ran out of memory first, if that is the cause. Otherwise null.
  [[nodiscard]] const ProcessBlame* first_out_of_memory() const;
};

/// It reads only the end of each process, from shortly before its first unfinished launch. A stream
/// of a live process counts as hung if it stands where it did in `earlier`, an earlier blame's
/// positions. If the trace has all of its job's tasks, their calls of NCCL are compared too, for
/// which it reads the processes whole.
Blame find_blame(read::Trace& trace, const StreamPositions& earlier = {},
                 bool has_all_tasks = true);

}  // namespace kerntap::tool
