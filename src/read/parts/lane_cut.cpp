#include "read/parts/lane_cut.hpp"

#include <algorithm>
#include <utility>

namespace kerntap::read {
namespace {

using Item = IssueCursor::Item;

/// Finds the cut by reading from `first_chunk`. It also returns how many candidates it passed.
std::pair<LaneCut, size_t> cut_from(const Process& process, const Lane& lane, size_t first_chunk,
                                    int64_t stored_ns) {
  LaneCut cut;
  cut.first_chunk = first_chunk;
  size_t passed = 0;
  for (CutCandidates candidates(process, lane, first_chunk); candidates.next(); ++passed) {
    const IssueCursor& cursor = candidates.cursor();
    if (cursor.time_ns >= stored_ns) {
      if (!candidates.work_began_ns()) {
        cut.position = cursor.records.position();
        break;
      }
      cut.work_began_ns = candidates.work_began_ns();
    }
    if (cursor.item == Item::kLaunch) {
      cut.lead_in.push_back({cursor.time_ns, cursor.id});
      if (cut.lead_in.size() > kLeadInLaunches) {
        cut.lead_in.pop_front();
      }
    }
  }
  return {std::move(cut), passed};
}

}  // namespace

CutCandidates::CutCandidates(const Process& process, const Lane& lane, size_t first_chunk)
    : cursor_({process.path(), lane}) {
  cursor_.seek(first_chunk);
}

bool CutCandidates::next() {
  if (std::exchange(has_begun_, false)) {
    enter();
  }
  while (cursor_.next()) {
    if (cursor_.records.take_gap()) {
      at_front_ = true;
      depth_ = 0;
      work_began_ns_.reset();
    }
    if (cursor_.is_restated()) {
      if (at_front_ && cursor_.item == Item::kBegin) {
        enter();
      }
      continue;
    }
    at_front_ = at_front_ && cursor_.item == Item::kOther;
    if (cursor_.item == Item::kEnd && depth_ > 0) {
      --depth_;
      work_began_ns_ = depth_ == work_depth_ ? std::nullopt : work_began_ns_;
    } else if (cursor_.item == Item::kLaunch || cursor_.item == Item::kBegin) {
      has_begun_ = cursor_.item == Item::kBegin;
      return true;
    }
  }
  return false;
}

void CutCandidates::enter() {
  if (!work_began_ns_ && cursor_.begins_work()) {
    work_began_ns_ = cursor_.time_ns;
    work_depth_ = depth_;
  }
  ++depth_;
}

LaneCut find_cut(const Process& process, const Lane& lane, int64_t trace_ns) {
  if (trace_ns == INT64_MIN || trace_ns == INT64_MAX) {
    return {.position = trace_ns == INT64_MIN ? 0 : kEndOfLane};
  }
  const int64_t stored_ns = process.stored_time(trace_ns);
  size_t latest_run = 0;
  size_t earlier_run = 0;
  for (size_t index = 0; index < lane.size(); ++index) {
    const Chunk& chunk = lane[index];
    if (chunk.stands_alone() && chunk.summary && chunk.summary->began_ns <= stored_ns) {
      earlier_run = std::exchange(latest_run, index);
    }
  }
  // If the cut falls just after the start of a run, the launches that lead in to it are in the run
  // before. That happens when the time was chosen for another thread's lane.
  auto [cut, passed] = cut_from(process, lane, latest_run, stored_ns);
  if (passed < kLeadInLaunches && earlier_run != latest_run) {
    return cut_from(process, lane, earlier_run, stored_ns).first;
  }
  return std::move(cut);
}

uint64_t bytes_between(const Lane& lane, Position from, Position to) {
  uint64_t bytes = static_cast<uint32_t>(to);
  for (size_t chunk = from >> 32; chunk < to >> 32; ++chunk) {
    bytes += lane[chunk].committed_bytes;
  }
  return bytes - static_cast<uint32_t>(from);
}

}  // namespace kerntap::read
