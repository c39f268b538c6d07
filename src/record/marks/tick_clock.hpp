// A clock for marks and launches, which costs less to read than the system's.
#pragma once

#include <x86intrin.h>

#include <cstdint>

namespace kerntap::record {

/// CLOCK_MONOTONIC at the cost of the CPU's time counter, for one thread. It reads the real clock
/// about once a millisecond, and in between goes on at the rate that it saw last. It never goes
/// back. Where the counter's rate is not constant, it reads the real clock each time.
class TickClock {
 public:
  int64_t now_ns() {
    int64_t time_ns = 0;
    return read_counter(time_ns) ? time_ns : synchronize();
  }

  /// The same, but false if the real clock has to be read.
  bool read_counter(int64_t& time_ns) const {
    const uint64_t ticks = __rdtsc() - base_ticks_;
    time_ns = after(ticks);
    return ticks < span_ticks_;
  }

 private:
  static constexpr unsigned kFractionBits = 32;

  [[nodiscard]] int64_t after(uint64_t ticks) const {
    return base_ns_ + static_cast<int64_t>((ticks * ns_per_tick_) >> kFractionBits);
  }

  [[gnu::cold, gnu::noinline]] int64_t synchronize();

  uint64_t base_ticks_ = 0;
  uint64_t span_ticks_ = 0;  ///< How far past the base the rate is trusted.
  uint64_t ns_per_tick_ = 0;
  int64_t base_ns_ = 0;
  int64_t true_base_ns_ = 0;  ///< What the real clock said at the base, or 0 if that is unsure.
};

}  // namespace kerntap::record
