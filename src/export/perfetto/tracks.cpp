#include "export/perfetto/tracks.hpp"

#include <algorithm>

#include "features/common/lane_text.hpp"

namespace kerntap::tool::perfetto {

Track Tracks::free_row(const Lane& lane, int64_t begin_ns, int64_t duration_ns, size_t depth) {
  const auto begin = static_cast<uint64_t>(std::max<int64_t>(begin_ns, 0));
  const uint64_t end = begin + static_cast<uint64_t>(std::max<int64_t>(duration_ns, 0));
  Rows& rows = lanes_[{lane, depth}];
  // Take the free row that was busy last, so that slices stay on one row unless they overlap.
  const auto later = rows.upper_bound(begin);
  if (later == rows.begin()) {
    return rows.emplace(end, packets_.add_track(process_, lane_text(lane)))->second;
  }
  auto row = rows.extract(std::prev(later));
  row.key() = end;
  return rows.insert(std::move(row))->second;
}

Track Tracks::of_thread(uint64_t tid) {
  return free_row({Lane::Use::kThread, tid});
}

Track Tracks::of_launch(const read::Launch& launch) {
  if (!launch.start_ns || !launch.duration_ns) {
    return free_row({Lane::Use::kUntimed});
  }
  return launch.is_on_its_thread()
             ? of_thread(launch.recorded_tid)
             : free_row(Lane::of(launch), *launch.start_ns, *launch.duration_ns);
}

Track Tracks::of_range(const read::RangeSpan& span) {
  return free_row({Lane::Use::kRanges, span.tid}, span.begin_ns, span.duration_ns.value_or(0),
                  span.path->depth);
}

Track Tracks::of_build(const read::Build& build) {
  return free_row({Lane::Use::kBuilds}, build.start_ns, build.duration_ns);
}

}  // namespace kerntap::tool::perfetto
