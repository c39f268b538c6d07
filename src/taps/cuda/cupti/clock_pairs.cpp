#include "taps/cuda/cupti/clock_pairs.hpp"

#include <cstdlib>

#include "record/recorder.h"
#include "taps/common/periodic_thread.hpp"
#include "taps/cuda/api.hpp"
#include "taps/cuda/devices.hpp"

namespace kerntap::cuda {

void ClockPairs::update() {
  // CUPTI's clock is the wall clock, so the offset changes only when that is set. The first read
  // can be slow, so it does not count.
  uint64_t cupti_ns = 0;
  cupti().cuptiGetTimestamp(&cupti_ns);
  const int64_t before_ns = kerntap_recorder_now_ns();
  const CUptiResult status = cupti().cuptiGetTimestamp(&cupti_ns);
  const int64_t spread_ns = kerntap_recorder_now_ns() - before_ns;
  const int64_t host_ns = before_ns + (spread_ns / 2);
  const int64_t offset_ns = host_ns - static_cast<int64_t>(cupti_ns);
  if (status == CUPTI_SUCCESS &&
      (!offset_ns_ || std::abs(offset_ns - *offset_ns_) > kToleranceNs + spread_ns)) {
    if (offset_ns_) {
      // The clock was set. A last pair with the old offset keeps the reader from spreading the jump
      // over all the time before it.
      const int64_t earlier_ns =
          host_ns - std::chrono::nanoseconds(taps::PeriodicThread::kPeriod).count();
      kerntap_recorder_clock_pair(cupti_clock(), earlier_ns - *offset_ns_, earlier_ns, 0);
    }
    kerntap_recorder_clock_pair(cupti_clock(), static_cast<int64_t>(cupti_ns), host_ns, 0);
    offset_ns_ = offset_ns;
  }
}

}  // namespace kerntap::cuda
