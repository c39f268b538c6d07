#include "read/file/progress.hpp"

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
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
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

}  // namespace

Markers read_markers(const Process& process) {
  const std::unique_ptr<ProgressPage> page = read_progress_page(process);
  Markers markers;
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

std::unordered_set<uint64_t> finished_launches(const Process& process) {
  constexpr size_t kMostOfLane = size_t{1} << 16;
  std::unordered_set<uint64_t> all;
  Damage counted_elsewhere;
  for (const auto& [key, lane] : process.lanes()) {
    if (key.first != format::LaneKind::kOutcomes) {
      continue;
    }
    std::deque<uint64_t> latest;
    for (LaneCursor cursor(process.path(), lane, counted_elsewhere); cursor.next();) {
      if (format::FinishedRecord record;
          cursor.kind() == format::RecordKind::kFinished && cursor.decode(record)) {
        latest.push_back(process.first_id() + record.launch);
      }
      if (latest.size() > kMostOfLane) {
        latest.pop_front();
      }
    }
    all.insert(latest.begin(), latest.end());
  }
  return all;
}

}  // namespace kerntap::read
