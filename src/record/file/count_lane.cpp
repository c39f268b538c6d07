#include "record/file/count_lane.hpp"

#include <pthread.h>

#include <memory>
#include <utility>

#include "record/session.hpp"

namespace kerntap::record {

using format::CountCell;

CountLane& CountLane::current() {
  static CountLane* ancestors = nullptr;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] {
    if (CountLane* parents = current_.exchange(nullptr)) {
      parents->inherited_ = std::exchange(ancestors, parents);
    }
  });
  CountLane* lane = current_;
  if (lane == nullptr) {
    auto made = std::make_unique<CountLane>();
    if (current_.compare_exchange_strong(lane, made.get())) {
      lane = made.release();
    }
  }
  return *lane;
}

CountCell* CountLane::add_cell(const CountCell& cell) {
  const std::scoped_lock lock(mutex_);
  if (!has_room() && !add_chunk()) {
    return nullptr;
  }
  uint32_t& committed = header().committed_bytes;
  auto* added = reinterpret_cast<CountCell*>(chunks_.back().data() + sizeof header() + committed);
  *added = cell;
  std::atomic_ref(committed).store(committed + sizeof cell, std::memory_order_release);
  ++cell_count_;
  return added;
}

format::ChunkHeader& CountLane::header() {
  return *reinterpret_cast<format::ChunkHeader*>(chunks_.back().data());
}

bool CountLane::has_room() {
  return !chunks_.empty() && sizeof header() + header().committed_bytes + sizeof(CountCell) +
                                     sizeof(format::ChunkSummary) <=
                                 header().chunk_bytes;
}

bool CountLane::add_chunk() {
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

}  // namespace kerntap::record
