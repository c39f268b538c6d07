#include "export/perfetto/tracks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "features/common/process_text.hpp"
#include "read/events.hpp"

namespace kerntap::tool::perfetto {

/// Perfetto knows a process by its pid alone. If a pid is already taken, by a process on another
/// host or by the same one before an exec, the process gets a number above any that Linux uses.
ProcessTracks add_processes(const Selection& selection, Packets& packets) {
  constexpr int32_t kFirstSparePid = 1 << 23;
  ProcessTracks tracks;
  std::set<uint32_t> pids;
  for (const auto& process : selection.trace().processes()) {
    if (selection.admits(*process)) {
      const bool is_free = process->pid() < kFirstSparePid && pids.insert(process->pid()).second;
      tracks[process.get()] = packets.add_process(
          static_cast<int32_t>(is_free ? process->pid() : kFirstSparePid + tracks.size()),
          fmt::format("{}{} on {}{}", process->is_in_job() ? worker_text(*process) + ": " : "",
                      program_name(*process), process->host(),
                      is_free ? "" : fmt::format(", pid {}", process->pid())),
          process->command());
    }
  }
  return tracks;
}

void add_memory_counters(const Selection& selection, const ProcessTracks& processes,
                         Packets& packets) {
  struct Counter {
    std::optional<Track> track;
    uint64_t bytes = 0;
    std::optional<uint64_t> at_start;
  };
  std::map<std::tuple<const read::Process*, kerntap_backend, uint64_t, bool>, Counter> counters;
  read::EventReader events(selection.trace());
  while (const read::Event* event = events.next()) {
    const bool is_pool = event->in_use_bytes.has_value();
    if ((!is_pool && !event->is_device_memory) || !event->backend ||
        !processes.contains(event->process)) {
      continue;
    }
    const uint64_t device = event->device.value_or(0);
    Counter& counter = counters[{event->process, *event->backend, device, is_pool}];
    const uint64_t bytes = event->bytes.value_or(0);
    const bool is_free = event->kind == read::Event::Kind::kFree;
    counter.bytes =
        event->in_use_bytes.value_or(is_free ? counter.bytes - bytes : counter.bytes + bytes);
    if (!selection.overlaps(event->time_ns, std::nullopt)) {
      continue;
    }
    if (!counter.track) {
      const std::string name = fmt::format("{}:{} {}", read::name_of(*event->backend), device,
                                           is_pool ? "buffers" : "memory");
      counter.track = packets.add_track(processes.at(event->process), name, true);
    }
    // The events before the selection only decide the level at its start.
    if (event->time_ns < selection.begin_ns()) {
      counter.at_start = counter.bytes;
    } else {
      packets.count(*counter.track, event->time_ns, static_cast<int64_t>(counter.bytes));
    }
  }
  for (const auto& [key, counter] : counters) {
    if (counter.track && counter.at_start) {
      packets.count(*counter.track, selection.begin_ns(), static_cast<int64_t>(*counter.at_start));
    }
  }
}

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

Track Tracks::of_launch(const read::Launch& launch) {
  if (!launch.start_ns || !launch.duration_ns) {
    return free_row({Lane::Use::kUntimed});
  }
  return launch.is_on_its_thread()
             ? of_thread(launch.recorded_tid)
             : free_row(Lane::of(launch), *launch.start_ns, *launch.duration_ns);
}

}  // namespace kerntap::tool::perfetto
