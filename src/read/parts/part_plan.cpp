#include "read/parts/part_plan.hpp"

#include <algorithm>

namespace kerntap::read {
namespace {

void add_ids(IdSet& ids, const Process& process, const Lane& lane, const LaneStretch& stretch) {
  IssueCursor cursor({process.path(), lane});
  for (size_t chunk = stretch.begin >> 32; chunk < lane.size() && chunk <= stretch.end >> 32;
       ++chunk) {
    // Often a chunk's summary says all: it has no such launches, or all those between two ids.
    if (const format::ChunkSummary* summary = lane[chunk].final_summary()) {
      const bool is_inside = stretch.begin <= chunk << 32 && chunk < stretch.end >> 32;
      if (summary->count == 0) {
        continue;
      }
      if (is_inside && summary->highest_id - summary->lowest_id + 1 == summary->count) {
        ids.add(summary->lowest_id, summary->highest_id);
        continue;
      }
    }
    for (cursor.seek(chunk); cursor.next() && cursor.records.chunk() == chunk &&
                             cursor.records.position() < stretch.end;) {
      if (cursor.item == IssueCursor::Item::kLaunch && cursor.records.position() >= stretch.begin) {
        ids.add(cursor.id, cursor.id);
      }
    }
  }
}

}  // namespace

PartPlan::PartPlan(const Part& part) : part_(part) {
  if (part.window == Window()) {
    return;
  }
  const Process& process = *part.process;
  const bool has_outcomes = !process.lanes(format::LaneKind::kOutcomes).empty();
  IdSet& ids = ids_.emplace();
  std::vector<IssuedLaunch> lead_in;
  for (const Lane* lane : process.lanes(format::LaneKind::kIssues)) {
    const LaneCut from = find_cut(process, *lane, part.window.from_ns);
    const LaneStretch& stretch = stretches_[lane] = {
        from.first_chunk, from.position, find_cut(process, *lane, part.window.to_ns).position};
    if (has_outcomes) {
      add_ids(ids, process, *lane, stretch);
      lead_in.insert(lead_in.end(), from.lead_in.begin(), from.lead_in.end());
    }
  }
  // Only the latest, since a thread that has long been idle has its outcomes far away.
  std::ranges::stable_sort(lead_in, std::greater(), &IssuedLaunch::stored_ns);
  lead_in.resize(std::min(lead_in.size(), 2 * kLeadInLaunches));
  for (const IssuedLaunch& launch : lead_in) {
    ids.add(launch.id, launch.id);
  }
  ids.finish();
}

}  // namespace kerntap::read
