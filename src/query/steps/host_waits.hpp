// Estimates when steps ended whose launches have no device times.
//
// At first, such a step is taken to end when its last launch was issued. But a host may issue a
// thousand steps in a moment, and then wait for them all. So the time of each wait is spread over
// the steps that were issued since the wait before it, by their numbers of launches.
#pragma once

#include <span>
#include <vector>

#include "query/steps/steps.hpp"
#include "read/host_call.hpp"

namespace kerntap::tool {

/// One process's waits for its devices.
class HostWaits {
 public:
  void add(const read::HostCall& call);
  void merge(const HostWaits& later);

  /// `steps` are in order of time. If the trace `lacks_start`, the first wait is left out, because
  /// it may have been for steps that the trace no longer holds.
  void spread_over(std::span<Step> steps, bool lacks_start);

 private:
  void add(read::Interval wait);

  std::vector<read::Interval> waits_;
};

}  // namespace kerntap::tool
