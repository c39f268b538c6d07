#include "record/marks/call_counter.hpp"

#include <utility>

namespace kerntap::record {

using format::CountCell;

CountCell* CallCounter::cell_at(size_t place, CountCell::Kind kind, uint32_t kernel) {
  CountLane& lane = CountLane::current();
  if (std::exchange(lane_, &lane) != &lane) {
    cells_.clear();
  }
  if (place >= cells_.size()) {
    cells_.resize(place + 1);
  }
  if (cells_[place] == nullptr) {
    cells_[place] = lane.add_cell({.kind = kind, .kernel = kernel});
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
