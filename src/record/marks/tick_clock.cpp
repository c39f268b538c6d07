#include "record/marks/tick_clock.hpp"

#include <cpuid.h>

#include <algorithm>

#include "record/clock.hpp"

namespace kerntap::record {
namespace {

constexpr uint64_t kMaxSpanTicks = uint64_t{1} << 21;

/// A reading that took longer was interrupted, and pairs the two clocks badly.
constexpr uint64_t kMaxReadingTicks = 1000;

/// Over longer intervals the machine may have slept, which stops one clock and not the other.
constexpr uint64_t kMaxIntervalTicks = uint64_t{1} << 30;

bool counter_is_invariant() {
  unsigned unused = 0;
  unsigned features = 0;
  return __get_cpuid(0x80000007, &unused, &unused, &unused, &features) != 0 &&
         (features & (1U << 8)) != 0;
}

}  // namespace

int64_t TickClock::synchronize() {
  static const bool invariant = counter_is_invariant();
  const uint64_t before = __rdtsc();
  const int64_t real_ns = record::now_ns();
  const uint64_t reading_ticks = __rdtsc() - before;
  const uint64_t ticks = before + (reading_ticks / 2);
  const uint64_t interval_ticks = ticks - base_ticks_;
  const auto interval_ns = static_cast<uint64_t>(real_ns - true_base_ns_);
  const bool sure = invariant && reading_ticks < kMaxReadingTicks;

  base_ns_ = std::max(real_ns, after(span_ticks_));
  span_ticks_ = 0;
  if (sure && true_base_ns_ != 0 && interval_ticks > 0 && interval_ticks < kMaxIntervalTicks &&
      interval_ns < 2 * interval_ticks) {
    ns_per_tick_ = (interval_ns << kFractionBits) / interval_ticks;
    // No further than it was measured over, so the error stays near that of one reading.
    span_ticks_ = std::min(interval_ticks, kMaxSpanTicks);
  }
  base_ticks_ = ticks;
  true_base_ns_ = sure ? real_ns : 0;
  return base_ns_;
}

}  // namespace kerntap::record
