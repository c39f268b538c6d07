// Finds a process's chunks, and sorts them into lanes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "format/layout.hpp"
#include "read/file/damage.hpp"
#include "read/file/file.hpp"

namespace kerntap::read {

struct Chunk {
  uint64_t offset = 0;  ///< Of its header.
  uint32_t capacity = 0;
  uint32_t sequence = 0;
  uint32_t check = 0;
  uint32_t committed_bytes = 0;
  bool complete = false;  ///< Whether `committed_bytes` can no longer grow.
  bool reusable = false;
  /// Nothing in format 1, if it is damaged, or in a lane that holds neither launches nor outcomes.
  std::optional<format::ChunkSummary> summary;
  /// The most that any reader has found in it. So damage counts once, however often it is read.
  mutable Damage damage;

  [[nodiscard]] bool stands_alone() const {
    return summary && summary->has(format::ChunkSummary::kStandsAlone);
  }

  /// The summary, if it covers all of the chunk's records. Otherwise null.
  [[nodiscard]] const format::ChunkSummary* final_summary() const {
    return summary && summary->has(format::ChunkSummary::kIsClosed) ? &*summary : nullptr;
  }

  /// Its header as it is now, or nothing if another chunk has taken its place.
  [[nodiscard]] std::optional<format::ChunkHeader> header(const File& file) const;
};

/// One writer's chunks of one kind, in order.
using Lane = std::vector<Chunk>;

/// Where a file's chunks are, and how much of each is written.
class ChunkIndex {
 public:
  using Lanes = std::map<std::pair<format::LaneKind, uint32_t>, Lane>;

  /// Catches up with the file. Lanes keep their addresses. `header` vouches for chunks up to its
  /// `file_bytes`; past that, a new one may be half made.
  void update(const File& file, const format::FileHeader& header);

  [[nodiscard]] const Lanes& lanes() const { return lanes_; }

  /// Bytes that should belong to a chunk, and do not.
  [[nodiscard]] uint64_t stray_bytes() const { return stray_bytes_; }

 private:
  void find_new_chunks(const File& file, uint64_t written_bytes);
  void find_reused_chunks(const File& file);
  Chunk add(const format::ChunkHeader& header, uint64_t offset);
  void read_sizes(const File& file, format::LaneKind kind);

  Lanes lanes_;
  bool reuses_ = false;
  bool has_summaries_ = false;
  std::vector<Chunk> reusable_;  ///< What was last seen at each place.
  uint64_t scanned_ = sizeof(format::FileHeader);
  uint64_t stray_bytes_ = 0;
};

}  // namespace kerntap::read
