#include "record/marks/call_counter.hpp"

#include <pthread.h>

#include <memory>
#include <mutex>
#include <utility>

#include "format/layout.hpp"
#include "record/file/mapping.hpp"
#include "record/session.hpp"

namespace kerntap::record {

using format::CountCell;

/// Hands out the cells of the process's counts lane. Its chunks stay mapped for good.
class CountLane {
 public:
  /// Null if the file has no room.
  CountCell* add_cell(CountCell::Kind kind, uint32_t kernel) {
    const std::scoped_lock lock(mutex_);
    if (!has_room() && !add_chunk()) {
      return nullptr;
    }
    uint32_t& committed = header().committed_bytes;
    auto* cell = reinterpret_cast<CountCell*>(chunks_.back().data() + sizeof header() + committed);
    *cell = {.kind = kind, .kernel = kernel};
    std::atomic_ref(committed).store(committed + sizeof *cell, std::memory_order_release);
    return cell;
  }

  CountLane* inherited = nullptr;  ///< In a forked child, it keeps an ancestor's lane reachable.

 private:
  format::ChunkHeader& header() {
    return *reinterpret_cast<format::ChunkHeader*>(chunks_.back().data());
  }

  bool has_room() {
    return !chunks_.empty() &&
           sizeof header() + header().committed_bytes + sizeof(CountCell) <= header().chunk_bytes;
  }

  bool add_chunk() {
    chunks_.reserve(chunks_.size() + 1);
    ProcessFile::Chunk chunk =
        Session::instance()->file().add_chunk({.chunk_bytes = format::kBlockBytes,
                                               .lane = format::LaneKind::kCounts,
                                               .sequence = static_cast<uint32_t>(chunks_.size())},
                                              format::kBlockBytes, nullptr);
    if (chunk.mapping.empty()) {
      return false;
    }
    chunks_.push_back(std::move(chunk.mapping));
    return true;
  }

  std::mutex mutex_;
  std::vector<Mapping> chunks_;
};

CountLane& CallCounter::current_lane() {
  static CountLane* ancestors = nullptr;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] {
    if (CountLane* parents = current_lane_.exchange(nullptr)) {
      parents->inherited = std::exchange(ancestors, parents);
    }
  });
  CountLane* lane = current_lane_;
  if (lane == nullptr) {
    auto made = std::make_unique<CountLane>();
    if (current_lane_.compare_exchange_strong(lane, made.get())) {
      lane = made.release();
    }
  }
  return *lane;
}

CountCell* CallCounter::cell_at(size_t place, CountCell::Kind kind, uint32_t kernel) {
  CountLane& lane = current_lane();
  if (std::exchange(lane_, &lane) != &lane) {
    cells_.clear();
  }
  if (place >= cells_.size()) {
    cells_.resize(place + 1);
  }
  if (cells_[place] == nullptr) {
    cells_[place] = lane.add_cell(kind, kernel);
  }
  return cells_[place];
}

bool CallCounter::count(uint32_t kernel, uint64_t flops) {
  using enum CountCell::Kind;
  const CountCell::Kind counted = flops == KERNTAP_UNKNOWN_FLOPS ? kCallsWithoutFlops : kCalls;
  cell_at(place_of(kernel), kernel == KERNTAP_FILTERED_KERNEL ? kLeftOut : counted, kernel);
  return try_count(kernel, flops);
}

void CallCounter::claim_since(uint64_t before) {
  if (unclaimed() <= before) {
    return;
  }
  if (CountCell* cell = cell_at(kClaimedPlace, CountCell::Kind::kFlopsInMarks, 0)) {
    cell->flops += unclaimed() - before;
  }
  unclaimed_.store(before, std::memory_order_relaxed);
}

uint64_t CallCounter::hand_over() {
  const uint64_t now = unclaimed();
  const uint64_t before = handed_over_.exchange(now, std::memory_order_relaxed);
  return now > before ? now - before : 0;
}

}  // namespace kerntap::record
