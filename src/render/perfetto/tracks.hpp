#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "read/launch.hpp"
#include "render/perfetto/packets.hpp"

namespace kerntap::render::perfetto {

/// One process's tracks, each made when it is first needed.
class Tracks {
 public:
  Tracks(Packets& packets, Track process) : packets_(packets), process_(process) {}

  /// For a thread's calls, and its own launches, which nest.
  Track of_thread(uint64_t tid);

  // These give a row on which that slice overlaps no other.
  Track of_launch(const read::Launch& launch);
  Track of_range(const read::RangeSpan& span);
  Track of_build(const read::Build& build);

 private:
  enum class Use : uint8_t { kThread, kStream, kUntimed, kRanges, kBuilds };
  using Key = std::tuple<Use, const void*, uint64_t, uint64_t>;

  /// By the time from which each row is free.
  using Rows = std::multimap<uint64_t, Track>;

  template <typename Name>
  Track free_row(const Key& key, int64_t begin_ns, int64_t duration_ns, Name name);

  Packets& packets_;
  Track process_;
  std::map<Key, Rows> lanes_;
};

}  // namespace kerntap::render::perfetto
