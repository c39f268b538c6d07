// With programmatic dependent launch, a kernel starts before the one ahead of it on its stream has
// ended, and then mostly waits for it. That time is the earlier kernel's, and must count only once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "read/launch.hpp"
#include "read/support/interval.hpp"

namespace kerntap::read {

class StreamOverlap {
 public:
  /// Takes one process's launches in order of issue. Returns how long this one ran together with
  /// those ahead of it on its stream.
  int64_t add(const Launch& launch) {
    if (launch.device == nullptr || !launch.start_ns || !launch.duration_ns) {
      return 0;
    }
    const std::optional<uint64_t> stream = launch.stream();
    if (!stream) {
      return 0;
    }
    const Interval own{*launch.start_ns, launch.end_ns().value_or(0)};
    const auto [entry, is_new] = busy_.try_emplace({launch.device, *stream}, own);
    Interval& busy = entry->second;
    const Interval shared{std::max(own.start_ns, busy.start_ns), std::min(own.end_ns, busy.end_ns)};
    if (is_new || shared.end_ns <= shared.start_ns || launch.fact(KERNTAP_FACT_OUT_OF_ORDER)) {
      busy = own;
      return 0;
    }
    busy = {std::min(own.start_ns, busy.start_ns), std::max(own.end_ns, busy.end_ns)};
    return shared.end_ns - shared.start_ns;
  }

 private:
  /// For each stream, the latest stretch of time in which it was never idle.
  std::map<std::pair<const Device*, uint64_t>, Interval> busy_;
};

}  // namespace kerntap::read
