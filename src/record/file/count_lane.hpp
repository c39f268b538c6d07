// Hands out the cells of the process's counts lane. See format/call_counts.hpp.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "format/call_counts.hpp"
#include "format/layout.hpp"
#include "record/file/mapping.hpp"

namespace kerntap::record {

/// Its chunks stay mapped for good, so a cell keeps its address.
class CountLane {
 public:
  static CountLane& current();

  /// It is null until the first count, and again in a forked child, which has a file of its own.
  static const CountLane* existing() { return current_.load(std::memory_order_relaxed); }

  /// Returns null if the file has no room.
  format::CountCell* add_cell(const format::CountCell& cell);

  [[nodiscard]] size_t cell_count() const { return cell_count_.load(std::memory_order_relaxed); }

 private:
  format::ChunkHeader& header();
  bool has_room();
  bool add_chunk();

  // NOLINTNEXTLINE(readability-identifier-naming)
  static inline constinit std::atomic<CountLane*> current_ = nullptr;

  std::mutex mutex_;
  std::vector<Mapping> chunks_;
  std::atomic<size_t> cell_count_ = 0;
  CountLane* inherited_ = nullptr;  ///< In a forked child, it keeps an ancestor's lane reachable.
};

}  // namespace kerntap::record
