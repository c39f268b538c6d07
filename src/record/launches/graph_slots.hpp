// The graphs whose nodes one writer has written in its current run of chunks. A replay of such a
// graph takes one record.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

#include "format/call_counts.hpp"
#include "format/layout.hpp"

namespace kerntap::record {

class GraphSlots {
 public:
  struct Graph {
    uint32_t slot = 0;
    /// In light mode, the cells in which a replay from `counted_context` counts, and by how much.
    std::vector<std::pair<format::CountCell*, uint64_t>> counts;
    uint32_t counted_context = 0;
  };

  /// Null if that version of a graph has not been written.
  Graph* find(uint64_t version) {
    const auto found = by_version_.find(version);
    return found != by_version_.end() ? &found->second : nullptr;
  }

  /// The slot for a new graph with that many nodes. It empties the table if that is full.
  uint32_t next_slot(size_t nodes) {
    if (nodes_ + nodes > format::kMaxGraphNodes) {
      clear();
    }
    return static_cast<uint32_t>(by_version_.size());
  }

  Graph& add(uint64_t version, size_t nodes) {
    nodes_ += nodes;
    const auto slot = static_cast<uint32_t>(by_version_.size());
    return by_version_[version] = {.slot = slot};
  }

  /// Estimates how many bytes of the file it would take to write all the graphs again, as a new
  /// run of chunks must.
  [[nodiscard]] size_t bytes() const { return nodes_ * kNodeBytes; }

  void clear() {
    by_version_.clear();
    nodes_ = 0;
  }

 private:
  static constexpr size_t kNodeBytes = 8;

  std::unordered_map<uint64_t, Graph> by_version_;
  size_t nodes_ = 0;
};

}  // namespace kerntap::record
