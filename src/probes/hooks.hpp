// What a tap calls to let the probes work. It knows nothing else of them:
//
//   if (probes::any_on()) {
//     probes::ProbedCall probed(stream, launches);
//     status = call_the_driver();
//     probed.finish({.accepted = status == 0});
//   }
//
// Each tap has its own copy of this code, and so its own probes. The hooks throw nothing.
#pragma once

#include <any>
#include <array>
#include <atomic>
#include <span>

#include "probes/probe.hpp"

namespace kerntap::probes {

inline constexpr size_t kMaxProbes = 6;

/// How many probes are on. Only `turn_on` changes it.
inline constinit std::atomic<size_t> probe_count = 0;

/// This test is all that a launch pays while no probe is on.
inline bool any_on() {
  return __builtin_expect(static_cast<long>(probe_count.load(std::memory_order_relaxed)), 0) != 0;
}

/// One driver call. The constructor runs each probe's `before`, and `finish` runs its `after`.
class ProbedCall {
 public:
  ProbedCall(Stream& stream, std::span<const Launch> launches) noexcept;
  void finish(const Response& response) noexcept;

 private:
  Stream& stream_;
  size_t count_;  ///< A probe that is turned on during the call takes no part in it.
  std::array<std::any, kMaxProbes> kept_;
};

/// Each of these calls the Probe function of its name, in every probe that is on.
void collect() noexcept;
bool collect_last() noexcept;
void forget(Context context) noexcept;

}  // namespace kerntap::probes
