// Remembers each launch until CUPTI delivers the record that has its times.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

namespace kerntap::cuda {

/// A launch that has been written, with what the tap assumed about it. If CUPTI's record disagrees,
/// the launch's outcome corrects that.
struct PendingLaunch {
  uint64_t launch = 0;           ///< 0 if it was filtered out or lost.
  uint32_t stream = UINT32_MAX;  ///< As CUPTI numbers it.
  uint16_t ordinal = UINT16_MAX;
  bool incomplete = false;
  bool dumps = false;
};

/// The launches whose records CUPTI has yet to deliver, by correlation id. It takes a lock only
/// when two ids want one place.
class PendingLaunches {
 public:
  void add(uint32_t correlation, const PendingLaunch& launch);

  /// Removes and returns the oldest launch of that call.
  std::optional<PendingLaunch> take(uint32_t correlation);

  /// Removes the newest launch of that call, which the driver refused.
  void withdraw(uint32_t correlation);

 private:
  static constexpr uint32_t kLookAhead = 4;
  static constexpr uint64_t kFree = 0;
  static constexpr uint64_t kBusy = 1;
  static constexpr uint64_t tag_of(uint32_t correlation) { return uint64_t{correlation} + 2; }

  struct Place {
    std::atomic<uint64_t> tag = kFree;
    PendingLaunch launch;
  };

  std::optional<PendingLaunch> take_from_place(uint32_t correlation);

  std::array<Place, size_t{1} << 16> places_;
  std::mutex mutex_;
  std::multimap<uint32_t, PendingLaunch> overflow_;
};

}  // namespace kerntap::cuda
