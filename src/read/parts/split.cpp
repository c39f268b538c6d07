// Cuts a process into parts of about equal size.
#include <algorithm>

#include "read/parts/lane_cut.hpp"
#include "read/parts/part.hpp"

namespace kerntap::read {
namespace {

struct TimedChunk {
  int64_t began_ns;  ///< In the trace's time.
  const Lane* lane;
  size_t index;

  [[nodiscard]] const Chunk& chunk() const { return (*lane)[index]; }
};

/// The chunks that may hold launches of the part, lane by lane.
std::vector<TimedChunk> chunks_of(const Part& part) {
  std::vector<TimedChunk> chunks;
  for (const Lane* lane : part.process->lanes(format::LaneKind::kIssues)) {
    const size_t first = chunks.size();
    int64_t began_ns = INT64_MIN;
    for (size_t index = 0; index < lane->size(); ++index) {
      if (const auto& summary = (*lane)[index].summary) {
        began_ns = part.process->trace_time(summary->began_ns);
      }
      if (began_ns <= part.window.from_ns && began_ns != INT64_MIN) {
        chunks.resize(first);
      }
      if (began_ns < part.window.to_ns) {
        chunks.push_back({began_ns, lane, index});
      }
    }
  }
  return chunks;
}

/// A time a little after a chunk's front, so that the part after the cut reads only a few launches
/// of the part before it. Nothing if a work is open throughout the chunk.
std::optional<int64_t> cut_within(const Process& process, const TimedChunk& timed) {
  CutCandidates candidates(process, *timed.lane, timed.index);
  for (size_t passed = 0; candidates.next() && candidates.cursor().records.chunk() == timed.index;
       ++passed) {
    const int64_t time_ns = process.trace_time(candidates.cursor().time_ns);
    if (passed >= kLeadInLaunches && !candidates.work_began_ns() && time_ns >= timed.began_ns) {
      return time_ns;
    }
  }
  return std::nullopt;
}

/// A launch that repeats another takes only a few bytes, but no less memory or time to read.
uint64_t weight_of(const Chunk& chunk) {
  constexpr uint64_t kLeastLaunchBytes = 16;
  const uint64_t launches = chunk.summary ? chunk.summary->count : 0;
  return std::max<uint64_t>(
      chunk.committed_bytes,
      kLeastLaunchBytes * std::min<uint64_t>(launches, chunk.committed_bytes));
}

}  // namespace

bool can_seek(const Process& process) {
  return process.header().version >= 2 && (process.header().flags & format::kHasStraySpans) == 0;
}

uint64_t bytes_of(const Part& part) {
  uint64_t bytes = 0;
  for (const TimedChunk& timed : chunks_of(part)) {
    bytes += timed.chunk().committed_bytes;
  }
  return bytes;
}

std::vector<Part> split(const Part& whole, size_t bytes) {
  std::vector<Part> parts = {whole};
  if (!can_seek(*whole.process)) {
    return parts;
  }
  // At a cut, every other lane is read again from the start of its run. A part must outweigh that.
  std::map<const Lane*, uint64_t> run_bytes;
  uint64_t all_run_bytes = 0;
  uint64_t part_bytes = 0;
  std::vector<TimedChunk> chunks = chunks_of(whole);
  std::ranges::stable_sort(chunks, {}, &TimedChunk::began_ns);
  for (const TimedChunk& timed : chunks) {
    uint64_t& own_run_bytes = run_bytes[timed.lane];
    if (timed.chunk().stands_alone()) {
      all_run_bytes -= std::exchange(own_run_bytes, 0);
      const auto cut_ns = part_bytes >= std::max<uint64_t>(bytes, 2 * all_run_bytes)
                              ? cut_within(*whole.process, timed)
                              : std::nullopt;
      if (Part& last = parts.back();
          cut_ns && *cut_ns > last.window.from_ns && *cut_ns < last.window.to_ns) {
        const Part next{whole.process, {*cut_ns, whole.window.to_ns}, false, whole.is_last};
        last.window.to_ns = *cut_ns;
        last.is_last = false;
        parts.push_back(next);
        part_bytes = 0;
      }
    }
    for (uint64_t* sum : {&own_run_bytes, &all_run_bytes, &part_bytes}) {
      *sum += weight_of(timed.chunk());
    }
  }
  return parts;
}

}  // namespace kerntap::read
