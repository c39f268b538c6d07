#include "read/file/progress.hpp"

#include <algorithm>
#include <deque>
#include <memory>

#include "format/side_files.hpp"
#include "read/error.hpp"
#include "read/file/lane_cursor.hpp"

namespace kerntap::read {
namespace {

using format::ProgressPage;

std::unique_ptr<ProgressPage> read_progress_page(const Process& process) {
  const std::filesystem::path path = process.path().string().append(ProgressPage::kFileSuffix);
  if (!is_plain_file(path)) {
    return nullptr;
  }
  auto page = std::make_unique<ProgressPage>();
  try {
    const bool whole = File(path).read_at(page.get(), sizeof *page, 0) == sizeof *page;
    return whole && page->magic == ProgressPage::kMagic &&
                   page->start_unix_ns == process.header().start_unix_ns
               ? std::move(page)
               : nullptr;
  } catch (const TraceError&) {
    return nullptr;  // Shared memory may be another user's, or go at any moment.
  }
}

/// The recorder asks for about 200 bytes of room before it writes the end of a mark. A chunk that
/// has more than this left has refused none.
constexpr uint32_t kAmpleRoomBytes = 512;

}  // namespace

Markers read_markers(const Process& process) {
  const std::unique_ptr<ProgressPage> page = read_progress_page(process);
  Markers markers;
  // Older traces do not state it, and have markers only with --pinpoint.
  markers.spacing = page ? std::max(process.header().marker_spacing, 1U) : 0;
  for (size_t index = 0; page && index < ProgressPage::kSlots; ++index) {
    const ProgressPage::Slot slot = page->slot(index);
    if (slot.finished_launch() != 0) {
      markers.passed.push_back(process.first_id() + slot.finished_launch());
    }
    if (slot.issued != 0) {
      markers.busy[slot.stream] |= slot.issued != slot.finished_launch();
    }
  }
  return markers;
}

std::unordered_set<uint64_t> finished_launches(const Process& process, int64_t from_ns) {
  constexpr size_t kMostOfLane = size_t{1} << 16;
  constexpr size_t kOlderPerKept = 256;
  std::unordered_set<uint64_t> all;
  size_t older = 0;
  for (const Lane* lane : process.lanes(format::LaneKind::kOutcomes)) {
    std::deque<uint64_t> latest;
    LaneCursor cursor(process.path(), *lane);
    for (size_t chunk = 0; chunk < lane->size(); ++chunk) {
      if (const auto& summary = (*lane)[chunk].summary;
          summary && process.trace_time(summary->began_ns) < from_ns) {
        cursor.seek(chunk);
      }
    }
    while (cursor.next()) {
      if (format::FinishedRecord record;
          cursor.kind() == format::RecordKind::kFinished && cursor.decode(record)) {
        latest.push_back(process.first_id() + record.launch);
      }
      if (latest.size() > kMostOfLane) {
        if (++older % kOlderPerKept == 0) {
          all.insert(latest.front());
        }
        latest.pop_front();
      }
    }
    all.insert(latest.begin(), latest.end());
  }
  return all;
}

std::set<uint64_t> threads_with_full_chunks(const Process& process) {
  std::set<uint64_t> tids;
  for (const auto& [key, lane] : process.lanes()) {
    if (key.first != format::LaneKind::kIssues || lane.empty() ||
        lane.back().capacity - lane.back().committed_bytes > kAmpleRoomBytes) {
      continue;
    }
    const Lane last_chunk = {lane.back()};
    format::ThreadRecord owner;
    for (LaneCursor cursor(process.path(), last_chunk); cursor.next();) {
      if (cursor.kind() == format::ThreadRecord::kKind) {
        cursor.decode(owner);
      }
    }
    tids.insert(owner.tid);
  }
  return tids;
}

}  // namespace kerntap::read
