// Keeps the copies and kernels that a capture issues out of the trace.
//
// CUPTI delivers records for those too. A record that matches no launch would be written as a
// launch of the program, so the ids of the capture's calls are remembered.
#pragma once

#include <cstdint>
#include <functional>

#include "taps/cuda/catching/caught_call.hpp"
#include "taps/cuda/contexts.hpp"

namespace kerntap::cuda {

/// While it lasts, the thread works for a capture in that context. It may be a helper thread.
class OwnCalls {
 public:
  /// If the calls run launches of the program, `expect_records` must take each call's id.
  explicit OwnCalls(CUcontext context, std::function<void(uint32_t)> expect_records = nullptr);
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;
  ~OwnCalls();

  /// CUPTI's callback calls it with the id of each call that the tap makes.
  static void correlate(uint32_t correlation);

  /// Whether a record with this id is of a capture's own work.
  static bool includes(uint32_t correlation);

 private:
  TapAtWork at_work_;
  RelaxedCapture relaxed_;
  PushedContext pushed_;
  std::function<void(uint32_t)> expect_records_;
  OwnCalls* outer_;
};

/// Throws probes::Refused if a call that a capture needs has failed.
void require_success(const char* function, CUresult status);

}  // namespace kerntap::cuda
