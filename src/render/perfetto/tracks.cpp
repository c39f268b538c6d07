#include "render/perfetto/tracks.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace kerntap::render::perfetto {
namespace {

std::string stream_name(const read::Launch& launch) {
  const kerntap_backend backend = launch.kernel().backend;
  std::string name(read::name_of(backend));
  name += launch.device != nullptr ? fmt::format(":{}", launch.device->index) : "";
  if (const auto stream = launch.fact(KERNTAP_FACT_STREAM)) {
    name += fmt::format(" {} {}", backend == KERNTAP_BACKEND_CUDA ? "stream" : "queue", *stream);
  }
  return name;
}

}  // namespace

template <typename Name>
Track Tracks::free_row(const Key& key, int64_t begin_ns, int64_t duration_ns, Name name) {
  const auto begin = static_cast<uint64_t>(std::max<int64_t>(begin_ns, 0));
  const uint64_t end = begin + static_cast<uint64_t>(std::max<int64_t>(duration_ns, 0));
  Rows& rows = lanes_[key];
  // The row that was busy last, so that all but the overlaps stay on one.
  const auto later = rows.upper_bound(begin);
  if (later == rows.begin()) {
    return rows.emplace(end, packets_.add_track(process_, name()))->second;
  }
  auto row = rows.extract(std::prev(later));
  row.key() = end;
  return rows.insert(std::move(row))->second;
}

Track Tracks::of_thread(uint64_t tid) {
  return free_row({Use::kThread, nullptr, tid, 0}, 0, 0,
                  [tid] { return fmt::format("thread {}", tid); });
}

Track Tracks::of_launch(const read::Launch& launch) {
  if (!launch.start_ns || !launch.duration_ns) {
    return free_row({Use::kUntimed, nullptr, 0, 0}, 0, 0, [] { return "launches without a time"; });
  }
  if (launch.is_on_its_thread()) {
    return of_thread(launch.recorded_tid);
  }
  const Key key(Use::kStream, launch.device, launch.fact(KERNTAP_FACT_STREAM).value_or(UINT64_MAX),
                launch.kernel().backend);
  return free_row(key, *launch.start_ns, *launch.duration_ns,
                  [&launch] { return stream_name(launch); });
}

Track Tracks::of_range(const read::RangeSpan& span) {
  return free_row({Use::kRanges, nullptr, span.tid, span.path->depth}, span.begin_ns,
                  span.duration_ns.value_or(0),
                  [&span] { return fmt::format("thread {} ranges", span.tid); });
}

Track Tracks::of_build(const read::Build& build) {
  return free_row({Use::kBuilds, nullptr, 0, 0}, build.start_ns, build.duration_ns,
                  [] { return "builds"; });
}

}  // namespace kerntap::render::perfetto
