// Relates CUPTI's clock to the host's.
#pragma once

#include <cstdint>
#include <optional>

namespace kerntap::cuda {

class ClockPairs {
 public:
  /// Writes a pair the first time, and whenever the clocks have moved apart. Call it in each
  /// period.
  void update();

 private:
  static constexpr int64_t kToleranceNs = 2'000;

  std::optional<int64_t> offset_ns_;
};

}  // namespace kerntap::cuda
