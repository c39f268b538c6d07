// Launches and host calls, cut down to what the explanation of idle time needs.
#pragma once

#include <optional>

#include "features/steps/idle_cause.hpp"
#include "query/recent_values.hpp"
#include "read/launch.hpp"

namespace kerntap::tool {

struct TimedLaunch {
  enum class Kind : uint8_t { kKernel, kCollective, kUpload, kDownload, kOtherTransfer };

  int64_t issue_ns = 0;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  const read::Device* device = nullptr;  ///< Null for a launch on the program's own thread.
  Origin origin;
  uint32_t tid = 0;
  uint32_t stream = 0;
  Kind kind = Kind::kKernel;
  bool is_in_graph = false;
  bool waits_for_other_work = false;  ///< Such as an event of another stream.

  /// Returns nothing if the launch has no times. `origins` is a cache for one part of the trace.
  static std::optional<TimedLaunch> of(const read::Launch& launch, RecentValues<Origin>& origins);
};

struct TimedCall {
  read::Interval times{};
  const read::Kernel* function = nullptr;
  Origin origin;
  uint32_t tid = 0;

  /// Nothing if the call never returned.
  static std::optional<TimedCall> of(const read::Launch& span);

  /// Whether the host does nothing in it but wait for the device.
  [[nodiscard]] bool is_wait() const {
    return function->kind == KERNTAP_KIND_WAIT || function->kind == KERNTAP_KIND_BLOCKING_COPY;
  }
  [[nodiscard]] Culprit culprit() const;
};

/// Whether the process launches on a device. If not, the time between its CPU launches is explained
/// in the same way as a device's idle time.
bool uses_device(const read::Process& process);

}  // namespace kerntap::tool
