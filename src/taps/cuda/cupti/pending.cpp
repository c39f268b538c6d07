#include "taps/cuda/cupti/pending.hpp"

#include <iterator>

namespace kerntap::cuda {

void PendingLaunches::add(uint32_t correlation, const PendingLaunch& launch) {
  Place& place = places_[correlation % places_.size()];
  uint64_t expected = kFree;
  if (place.tag.compare_exchange_strong(expected, kBusy, std::memory_order_acquire)) {
    place.launch = launch;
    place.tag.store(tag_of(correlation), std::memory_order_release);
    // The collecting thread wrote the next places last, so they are in another core's cache.
    __builtin_prefetch(&places_[(correlation + kLookAhead) % places_.size()], 1);
    return;
  }
  const std::scoped_lock lock(mutex_);
  overflow_.emplace(correlation, launch);
}

std::optional<PendingLaunch> PendingLaunches::take(uint32_t correlation) {
  if (const auto launch = take_from_place(correlation)) {
    return launch;
  }
  const std::scoped_lock lock(mutex_);
  const auto [first, end] = overflow_.equal_range(correlation);
  return first != end ? std::optional(overflow_.extract(first).mapped()) : std::nullopt;
}

[[gnu::noinline]] void PendingLaunches::withdraw(uint32_t correlation) {
  const std::scoped_lock lock(mutex_);
  const auto [first, end] = overflow_.equal_range(correlation);
  if (first != end) {
    overflow_.erase(std::prev(end));
  } else {
    take_from_place(correlation);
  }
}

std::optional<PendingLaunch> PendingLaunches::take_from_place(uint32_t correlation) {
  Place& place = places_[correlation % places_.size()];
  uint64_t expected = tag_of(correlation);
  if (!place.tag.compare_exchange_strong(expected, kBusy, std::memory_order_acquire)) {
    return std::nullopt;
  }
  const PendingLaunch launch = place.launch;
  place.tag.store(kFree, std::memory_order_release);
  return launch;
}

}  // namespace kerntap::cuda
