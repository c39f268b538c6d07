// Enters OpenCL's devices into the trace's catalog, and relates their clocks to the host's.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <mutex>

#include "record/recorder.h"
#include "taps/opencl/entry/dispatch.hpp"

namespace kerntap::opencl {

/// A device in the catalog, and the relation of its clock to the host's. It is never destroyed.
class Device {
 public:
  static Device& of(const Dispatch& next, cl_device_id handle);

  [[nodiscard]] const Dispatch& next() const { return next_; }
  [[nodiscard]] uint32_t id() const { return id_; }
  [[nodiscard]] bool is_on_host() const { return (traits_ & KERNTAP_TRAIT_ON_HOST) != 0; }
  [[nodiscard]] bool has_markers() const { return (traits_ & KERNTAP_TRAIT_MARKED) != 0; }
  [[nodiscard]] bool is_pinpointed() const { return (traits_ & KERNTAP_TRAIT_PINPOINTED) != 0; }

  /// Takes a command's QUEUED time, and the host's time just before it was enqueued. Not every
  /// driver has clGetDeviceAndHostTimer, but all give this pair. The closest pair of each period
  /// goes into the trace.
  void observe_clock(int64_t queued_ns, int64_t host_ns);

 private:
  static constexpr int64_t kNever = std::numeric_limits<int64_t>::min();

  Device(const Dispatch& next, uint32_t id, uint32_t clock, uint32_t traits)
      : next_(next), id_(id), clock_(clock), traits_(traits) {}

  const Dispatch& next_;
  uint32_t id_;
  uint32_t clock_;
  uint32_t traits_;
  std::mutex mutex_;
  std::atomic<int64_t> period_end_ns_ = kNever;
  std::atomic<int64_t> best_offset_ns_ = kNever;
};

}  // namespace kerntap::opencl
