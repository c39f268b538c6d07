// How far the step in hand has come, for whoever wants to show it.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>

namespace kerntap::read {

/// One for the whole program. Any thread may read it and advance it.
struct Meter {
  std::atomic<const char*> activity = nullptr;
  std::atomic<const char*> failed_activity = nullptr;  ///< That of a step that an exception ended.
  std::atomic<uint64_t> total = 0;                     ///< 0 if it is unknown.
  std::atomic<uint64_t> done = 0;
};

inline Meter meter;

/// Names the meter's step for as long as it lives. Steps do not nest.
class Step {
 public:
  explicit Step(const char* activity, uint64_t total = 0) {
    meter.done = 0;
    meter.total = total;
    meter.activity = activity;
  }
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step() {
    if (const char* activity = meter.activity.exchange(nullptr); std::uncaught_exceptions() > 0) {
      meter.failed_activity = activity;
    }
    meter.total = 0;
  }
};

}  // namespace kerntap::read
