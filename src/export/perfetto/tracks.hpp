// The tracks of an export: one for each process, and below it the memory counters and the rows that
// hold its slices.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "export/perfetto/packets.hpp"
#include "query/lanes.hpp"
#include "query/selection.hpp"

namespace kerntap::tool::perfetto {

using ProcessTracks = std::map<const read::Process*, Track>;

ProcessTracks add_processes(const Selection& selection, Packets& packets);

/// Adds a counter for what each device's driver has given out, and one for the runtime's buffers.
void add_memory_counters(const Selection& selection, const ProcessTracks& processes,
                         Packets& packets);

/// Chooses the track for each of a process's slices, and makes it when it is first needed. Perfetto
/// needs the slices of a track to nest, so slices that overlap in any other way go to further rows
/// with the same name.
class Tracks {
 public:
  Tracks(Packets& packets, Track process) : packets_(packets), process_(process) {}

  /// Gives a row of the lane on which a slice of these times overlaps no other. Each `depth` has
  /// rows of its own.
  Track free_row(const Lane& lane, int64_t begin_ns = 0, int64_t duration_ns = 0, size_t depth = 0);

  /// The track for a thread's calls and for the launches that run on the thread, which always nest.
  Track of_thread(uint64_t tid) { return free_row({Lane::Use::kThread, tid}); }
  Track of_launch(const read::Launch& launch);

 private:
  /// A lane's rows, by the time from which each is free.
  using Rows = std::multimap<uint64_t, Track>;

  Packets& packets_;
  Track process_;
  std::map<std::pair<Lane, size_t>, Rows> lanes_;
};

}  // namespace kerntap::tool::perfetto
