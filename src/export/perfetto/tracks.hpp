// Chooses the track for each slice. Perfetto needs the slices of a track to nest, so slices that
// overlap in any other way go to further rows with the same name.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "export/perfetto/packets.hpp"
#include "query/lanes.hpp"
#include "read/launch.hpp"

namespace kerntap::tool::perfetto {

/// One process's tracks, each made when it is first needed.
class Tracks {
 public:
  Tracks(Packets& packets, Track process) : packets_(packets), process_(process) {}

  /// The track for a thread's calls and for the launches that run on the thread, which always nest.
  Track of_thread(uint64_t tid);

  // These give a row on which that slice overlaps no other.
  Track of_launch(const read::Launch& launch);
  Track of_range(const read::RangeSpan& span);
  Track of_build(const read::Build& build);

 private:
  /// A lane's rows, by the time from which each is free.
  using Rows = std::multimap<uint64_t, Track>;

  Track free_row(const Lane& lane, int64_t begin_ns = 0, int64_t duration_ns = 0, size_t depth = 0);

  Packets& packets_;
  Track process_;
  std::map<std::pair<Lane, size_t>, Rows> lanes_;
};

}  // namespace kerntap::tool::perfetto
