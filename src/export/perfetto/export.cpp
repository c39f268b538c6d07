// Writes a trace for Perfetto: the processes, then each one's slices, and then the memory counters.
#include <fmt/core.h>

#include <map>
#include <set>

#include "export/exports.hpp"
#include "export/perfetto/slices.hpp"
#include "features/common/process_text.hpp"
#include "read/events.hpp"

namespace kerntap::tool {
namespace {

using perfetto::Packets;
using perfetto::Track;
using ProcessTracks = std::map<const read::Process*, Track>;

/// Perfetto knows a process by its pid alone. If a pid is already taken, by a process on another
/// host or by the same one before an exec, the process gets a number above any that Linux uses.
constexpr int32_t kFirstSparePid = 1 << 23;

ProcessTracks add_processes(const Selection& selection, Packets& packets) {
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

/// A counter for what each device's driver has given out, and one for the runtime's buffers.
void add_memory(const Selection& selection, const ProcessTracks& processes, Packets& packets) {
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
      counter.track = packets.add_byte_counter(
          processes.at(event->process), fmt::format("{}:{} {}", read::name_of(*event->backend),
                                                    device, is_pool ? "buffers" : "memory"));
    }
    // What comes before the selection decides the level at its start.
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

}  // namespace

uint64_t write_perfetto(const Selection& selection, Sink sink) {
  Packets packets(std::move(sink));
  perfetto::Slices slices(packets, selection.trace());
  const read::Step step = selection.reading("exporting");
  const ProcessTracks processes = add_processes(selection, packets);
  for (const read::Part& part : selection.whole_processes()) {
    perfetto::Tracks tracks(packets, processes.at(part.process));
    const auto add = [&](const auto& item) { slices.add(item, tracks); };
    selection.read(part, {add, add});
    slices.flush();
    for (const read::Build& build : part.process->catalog().builds()) {
      if (selection.overlaps(build.start_ns, build.duration_ns)) {
        add(build);
      }
    }
  }
  add_memory(selection, processes, packets);
  packets.flush();
  return slices.missing_arrows();
}

}  // namespace kerntap::tool
