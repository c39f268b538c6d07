// Finds the end of a process that `blame` has to read.
//
// Each lane keeps a running sum of a hash of its launches' ids, or of the ids of its successful
// outcomes. The difference of the two totals is the sum over the launches that did not end well. If
// the launches in a tail account for all of that, no earlier one needs to be looked at.
#include "read/joins/outcome_source.hpp"
#include "read/joins/process_reader.hpp"
#include "read/parts/part.hpp"

namespace kerntap::read {
namespace {

using format::ChunkSummary;
using Item = IssueCursor::Item;

/// How many launches that ended well the part has in front of the first one that did not.
constexpr size_t kMargin = 8192;

struct LaneEnds {
  uint64_t unsettled = 0;  ///< The sum of the fingerprints of the launches that did not end well.
  int64_t first_open_ns = INT64_MAX;  ///< When the earliest CPU launch that never ended began.
};

void add_issues(LaneEnds& ends, const Process& process, const Lane& lane, size_t first_chunk) {
  std::vector<int64_t> open_ns;  // For each open span, its beginning if it is a CPU launch.
  IssueCursor cursor({process.path(), lane});
  for (cursor.seek(first_chunk); cursor.next();) {
    if (cursor.item == Item::kLaunch) {
      ends.unsettled += ChunkSummary::fingerprint(cursor.id);
    } else if (cursor.item == Item::kBegin) {
      open_ns.push_back(cursor.begins_cpu_launch() ? cursor.time_ns : INT64_MAX);
    } else if (cursor.item == Item::kEnd && !open_ns.empty()) {
      open_ns.pop_back();
    }
  }
  for (const int64_t stored_ns : open_ns) {
    ends.first_open_ns = std::min(ends.first_open_ns, process.trace_time(stored_ns));
  }
}

/// Nothing if a lane's last chunks have lost their summaries.
std::optional<LaneEnds> read_lane_ends(const Process& process) {
  LaneEnds ends;
  for (const Lane* lane : process.lanes(format::LaneKind::kIssues)) {
    const auto run = std::find_if(lane->rbegin(), lane->rend(),
                                  [](const Chunk& chunk) { return chunk.stands_alone(); });
    if (run == lane->rend()) {
      return std::nullopt;
    }
    ends.unsettled += run->summary.value_or(ChunkSummary()).earlier_fingerprints;
    add_issues(ends, process, *lane, static_cast<size_t>(lane->rend() - run) - 1);
  }
  for (const Lane* lane : process.lanes(format::LaneKind::kOutcomes)) {
    const std::optional<ChunkSummary>& summary = lane->back().summary;
    if (!summary) {
      return std::nullopt;
    }
    ends.unsettled -= summary->earlier_fingerprints;
    OutcomeSource last(process, *lane);
    for (last.seek(lane->size() - 1); last.advance();) {
      if ((last.outcome().flags & format::OutcomeRecord::kFailed) == 0) {
        ends.unsettled -= ChunkSummary::fingerprint(last.key() - process.first_id());
      }
    }
  }
  return ends;
}

/// Whether the part has all that did not end well, and a margin in front of that.
bool accounts_for(const Part& part, uint64_t unsettled) {
  size_t passed = 0;
  for (ProcessReader reader(part, InFlight::kReport); reader.advance(); ++passed) {
    const Launch& launch = reader.launch();
    const bool is_unsettled = launch.is_on_its_thread()
                                  ? launch.status == Status::kUnknown && !launch.abandoned
                                  : launch.status != Status::kDone;
    if (is_unsettled && passed < kMargin) {
      return false;
    }
    if (is_unsettled && !launch.is_on_its_thread()) {
      unsettled -= ChunkSummary::fingerprint(launch.id - part.process->first_id());
    }
  }
  return unsettled == 0;
}

}  // namespace

Part unsettled_part(Process& process) {
  // After a loss, or behind work that is no launch, even a launch that ended well may matter.
  const bool is_plain = (process.header().flags & format::kHasUnseenWork) == 0 &&
                        process.counter(KERNTAP_COUNTER_LOST_OUTCOMES) == 0;
  const std::optional<LaneEnds> ends =
      can_seek(process) && is_plain ? read_lane_ends(process) : std::nullopt;
  for (size_t count = 2 * kMargin; ends; count *= 8) {
    const Part part{&process, window_from(process, time_of_latest(process, count))};
    if (part.window == Window() ||
        (part.window.from_ns <= ends->first_open_ns && accounts_for(part, ends->unsettled))) {
      return part;
    }
  }
  return {&process};
}

}  // namespace kerntap::read
