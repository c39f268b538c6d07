// Draws a verdict on which launch crashed or hung, from how each process ended and what it was
// doing.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "features/blame/doubt.hpp"
#include "features/blame/frontier.hpp"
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
  kDeviceFault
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

/// Its suspects point into its streams.
struct ProcessBlame : Verdict {
  const read::Process* process = nullptr;
  read::Ending ending;
  std::vector<StreamProgress> streams;
  std::optional<int64_t> streams_from_ns;  ///< See Frontier::from_ns.
};

/// Where each busy stream stood: its last finished launch, and its first that may be running.
using StreamPositions = std::set<std::tuple<uint64_t, uint64_t>>;

/// Which launch crashed or hung. It points into its trace and into itself, so it is never copied.
/// Its verdict covers the processes with the weightiest cause. The others are likely to have ended
/// because of them.
struct Blame : Verdict {
  const read::Trace* trace = nullptr;
  read::Program program;
  std::vector<ProcessBlame> processes;
  StreamPositions positions;  ///< Those of the live processes.
  Loss loss;
};

/// Reads only the unsettled end of each process. A live stream counts as hung if it stands where it
/// did `earlier`.
Blame find_blame(read::Trace& trace, const StreamPositions& earlier = {});

}  // namespace kerntap::tool
