// How far each stream, queue and thread of a process had come when its trace ends.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "hardware/backends.hpp"
#include "query/selection.hpp"
#include "read/file/progress.hpp"
#include "read/launch.hpp"
#include "read/process.hpp"

namespace kerntap::tool {

/// How far one stream or queue had come, or one thread with its marks.
struct StreamProgress {
  kerntap_backend backend{};
  uint64_t number = 0;  ///< For a thread, its id.
  bool is_thread = false;
  const read::Device* device = nullptr;

  /// Whether every launch that has finished is known to have, because no outcome is held back.
  bool prompt = false;
  /// If it is not prompt, the most launches that lie between two of its progress markers. It is 0
  /// if it has no markers to rely on.
  size_t marker_spacing = 0;
  /// Whether its launches in flight may all have finished long ago. They are untimed, and no marker
  /// or wait has followed them.
  bool may_be_idle = false;
  bool out_of_order = false;
  /// Whether its launches may have run in another order than the trace has them in.
  bool disordered = false;

  /// Whether work that is no recorded launch may have been running on it.
  bool may_run_unseen_work = false;

  std::optional<read::Launch> last_finished;
  /// Launches that have no end in the trace, at a time when ends were being lost. Nothing shows
  /// that they were still running, so they are never suspects.
  std::vector<read::Launch> end_not_recorded;
  std::vector<read::Launch> in_flight;  ///< In order of issue.
  /// Those of them that may have been running. The others were waiting, or enclose these.
  std::vector<const read::Launch*> running;

  [[nodiscard]] const BackendTraits& traits() const { return traits_of(backend); }
  /// Whether its first unfinished launch is the one that was running.
  [[nodiscard]] bool is_exact() const { return prompt && is_bounded(); }
  /// Whether only its first few unfinished launches can have begun.
  [[nodiscard]] bool is_bounded() const {
    return (prompt || marker_spacing > 0) && !out_of_order && !disordered;
  }
  [[nodiscard]] bool has(kerntap_device_trait trait) const {
    return device != nullptr && device->has(trait);
  }
  [[nodiscard]] bool runs_on_host() const { return traits().is_host || has(KERNTAP_TRAIT_ON_HOST); }
};

/// The stream that a launch was sent to, or the thread of a mark. It may not be the stream that the
/// launch ran on, since the driver spreads a graph's branches over others.
uint64_t stream_number(const read::Launch& launch);

/// Whether the two are nodes of one replay of a graph.
bool are_one_replay(const read::Launch& a, const read::Launch& b);

/// How far all of one process's streams and threads had come.
struct Frontier {
  std::vector<StreamProgress> streams;
  /// If it is set, only the launches from this time on were read, since all before had finished.
  /// Streams that have no later launch are then missing.
  std::optional<int64_t> streams_from_ns;
  bool several_threads = false;  ///< Whether any but the main thread has launched.
  /// Whether a thread was inside a call of a driver, or was polling for the end of some work.
  bool waits_for_device = false;
  /// The back ends on which a launch in flight may be among those that were written over.
  std::set<kerntap_backend> overwritten_backends;
  /// Sparse markers say nothing of the last launches of a stream that has long been quiet. That is
  /// too remote a risk to mention, unless the verdict would otherwise be certain.
  bool may_lack_quiet_streams = false;
};

/// See Frontier::waits_for_device. `now_ns` is the trace's present time.
bool waits_for_device(read::Process& process, int64_t now_ns);

/// Reads a part that reaches to the end of its process, and has every launch that is not known to
/// have finished. `markers` must be no newer than the process's last update.
Frontier find_frontier(const Selection& selection, const read::Part& part, read::Markers markers);

}  // namespace kerntap::tool
