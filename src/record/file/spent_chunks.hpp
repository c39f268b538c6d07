// The chunks that may be written over once a file has reached its limit.
//
// Age is measured in bytes: a file's `position` is the size of all the chunks that it has handed
// out, reused ones included. A generation is a stretch of positions, a sixteenth of the limit long.
// The chunks of a generation are dropped together, so launches and their outcomes go at one time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

namespace kerntap::record {

struct ChunkPlace {
  uint64_t offset = 0;
  uint32_t bytes = 0;
};

/// Chunks that are kept or dropped as a whole. In a lane's run, later chunks may refer to what
/// earlier ones define, and the first refers to nothing before it.
struct ChunkRun {
  std::vector<ChunkPlace> chunks;
  uint64_t position = 0;  ///< The file's, when it handed out the last chunk.
  uint64_t launches = 0;
  uint64_t highest_outcome = 0;  ///< The highest id of a launch whose outcome is in the run.
  int64_t horizon_ns = 0;        ///< When it ended, if it holds outcomes or allocations.

  [[nodiscard]] bool has_chunk_of(size_t bytes) const {
    return std::ranges::any_of(chunks, [bytes](ChunkPlace chunk) { return chunk.bytes >= bytes; });
  }
};

class SpentChunks {
 public:
  void add(ChunkRun run) { runs_.emplace(run.position, std::move(run)); }

  [[nodiscard]] bool empty() const { return runs_.empty() && free_.empty(); }

  /// Whether dropping generations would free a chunk of that size or more.
  [[nodiscard]] bool can_free(size_t bytes) const {
    return std::ranges::any_of(runs_,
                               [bytes](const auto& run) { return run.second.has_chunk_of(bytes); });
  }

  /// There must be a run.
  [[nodiscard]] uint64_t oldest_position() const { return runs_.begin()->first; }

  /// Frees the runs of the oldest generation, and returns them as one. There must be a run.
  ChunkRun drop_generation(uint64_t generation_bytes) {
    const uint64_t generation = runs_.begin()->first / generation_bytes;
    ChunkRun all;
    while (!runs_.empty() && runs_.begin()->first / generation_bytes == generation) {
      const ChunkRun run = std::move(runs_.extract(runs_.begin()).mapped());
      all.chunks.insert(all.chunks.end(), run.chunks.begin(), run.chunks.end());
      all.launches += run.launches;
      all.highest_outcome = std::max(all.highest_outcome, run.highest_outcome);
      all.horizon_ns = std::max(all.horizon_ns, run.horizon_ns);
    }
    free_.insert(free_.end(), all.chunks.begin(), all.chunks.end());
    return all;
  }

  /// Hands out a free chunk of that size or more, if there is one.
  std::optional<ChunkPlace> take_free(size_t bytes) {
    const auto found =
        std::ranges::find_if(free_, [bytes](ChunkPlace chunk) { return chunk.bytes >= bytes; });
    if (found == free_.end()) {
      return std::nullopt;
    }
    const ChunkPlace taken = *found;
    free_.erase(found);
    return taken;
  }

 private:
  std::multimap<uint64_t, ChunkRun> runs_;  ///< By position.
  std::deque<ChunkPlace> free_;
};

}  // namespace kerntap::record
