// Counts the launches that a file has written over. The recorder counts those in the chunks that it
// reused. The oldest chunks that are left correct that count in two ways.
#include <algorithm>

#include "read/joins/issue_cursor.hpp"
#include "read/process.hpp"

namespace kerntap::read {
namespace {

using Item = IssueCursor::Item;

/// The launches in a chunk whose outcomes may have been written over.
uint64_t count_stale(const Process& process, IssueCursor& cursor, size_t chunk) {
  const Lane& lane = cursor.records.lane();
  if (const format::ChunkSummary* summary = lane[chunk].final_summary()) {
    if (summary->lowest_id > process.header().horizon_launch) {
      return 0;
    }
    if (const auto next = chunk + 1 < lane.size() ? lane[chunk + 1].summary : std::nullopt;
        next && process.is_stale(summary->highest_id, next->began_ns)) {
      return summary->count;
    }
  }
  uint64_t count = 0;
  for (cursor.seek(chunk); cursor.next() && cursor.records.chunk() == chunk;) {
    count += cursor.item == Item::kLaunch && process.is_stale(cursor.id, cursor.time_ns) ? 1 : 0;
  }
  return count;
}

/// The CPU launches that a chunk's front says are still open. The reader does hand those out.
uint64_t count_restated(IssueCursor& cursor, size_t chunk) {
  uint64_t count = 0;
  for (cursor.seek(chunk); cursor.next() && cursor.records.chunk() == chunk;) {
    count +=
        cursor.item == Item::kBegin && cursor.is_restated() && cursor.begins_cpu_launch() ? 1 : 0;
  }
  return count;
}

}  // namespace

uint64_t Process::overwritten_launches() const {
  uint64_t all = counter(KERNTAP_COUNTER_OVERWRITTEN);
  if (all == 0 && header_.horizon_launch == 0) {
    return 0;
  }
  uint64_t restated = 0;
  for (const Lane* lane : lanes(format::LaneKind::kIssues)) {
    IssueCursor cursor({path_, *lane});
    uint32_t expected = 0;
    for (size_t chunk = 0; chunk < lane->size(); expected = (*lane)[chunk++].sequence + 1) {
      all += header_.horizon_launch != 0 ? count_stale(*this, cursor, chunk) : 0;
      restated += (*lane)[chunk].sequence != expected ? count_restated(cursor, chunk) : 0;
    }
  }
  return all - std::min(all, restated);
}

}  // namespace kerntap::read
