#include "features/steps/timed_events.hpp"

#include <algorithm>

#include "features/collectives/collectives.hpp"
#include "read/process.hpp"

namespace kerntap::tool {
namespace {

/// Times beyond this come from a damaged trace, and their differences would overflow.
bool is_plausible(int64_t time_ns) {
  constexpr int64_t kLatestNs = int64_t{1} << 58;
  return time_ns > -kLatestNs && time_ns < kLatestNs;
}

TimedLaunch::Kind kind_of(const read::Launch& launch) {
  using Kind = TimedLaunch::Kind;
  if (launch.kernel().kind == KERNTAP_KIND_KERNEL) {
    return launch.device != nullptr && is_collective(launch) ? Kind::kCollective : Kind::kKernel;
  }
  const std::optional<uint64_t> direction = launch.fact(KERNTAP_FACT_DIRECTION);
  if (direction == KERNTAP_DIRECTION_HOST_TO_DEVICE) {
    return Kind::kUpload;
  }
  return direction == KERNTAP_DIRECTION_DEVICE_TO_HOST ? Kind::kDownload : Kind::kOtherTransfer;
}

}  // namespace

std::optional<TimedLaunch> TimedLaunch::of(const read::Launch& launch,
                                           RecentValues<Origin>& origins) {
  const int64_t start_ns = launch.start_ns.value_or(INT64_MAX);
  const int64_t end_ns = launch.end_ns().value_or(INT64_MAX);
  if (!is_plausible(start_ns) || !is_plausible(end_ns) || !is_plausible(launch.recorded_ns) ||
      end_ns < start_ns) {
    return std::nullopt;
  }
  const bool is_in_graph = launch.description->is_in_graph;
  // The clocks of the host and the device agree only within a few microseconds.
  return TimedLaunch{
      .issue_ns = std::min(launch.recorded_ns, start_ns),
      .start_ns = start_ns,
      .end_ns = end_ns,
      .device = launch.device,
      .origin = origins.of(Origin::token(launch), [&] { return Origin::of(launch); }),
      .tid = static_cast<uint32_t>(launch.recorded_tid),
      .stream = static_cast<uint32_t>(launch.description->stream.value_or(0)),
      .kind = kind_of(launch),
      .is_in_graph = is_in_graph,
      .waits_for_other_work = !is_in_graph && !launch.deps.empty()};
}

std::optional<TimedCall> TimedCall::of(const read::Launch& span) {
  const int64_t end_ns = span.end_ns().value_or(INT64_MAX);
  if (!is_plausible(span.recorded_ns) || !is_plausible(end_ns)) {
    return std::nullopt;
  }
  Origin origin = Origin::of(span);
  origin.kernel = nullptr;
  return TimedCall{{span.recorded_ns, end_ns},
                   span.definition,
                   origin,
                   static_cast<uint32_t>(span.recorded_tid)};
}

Culprit TimedCall::culprit() const {
  const IdleCause cause = [this] {
    switch (function->kind) {
      case KERNTAP_KIND_WAIT:
      case KERNTAP_KIND_BLOCKING_COPY:
        return IdleCause::kWait;
      case KERNTAP_KIND_ALLOCATION:
        return IdleCause::kAllocation;
      case KERNTAP_KIND_COMPILE:
      case KERNTAP_KIND_LOAD:
        return IdleCause::kCompile;
      case KERNTAP_KIND_COLLECTIVE:
        // Setting up a communicator waits for no collective.
        return function->name.starts_with("ncclComm") ? IdleCause::kDriver : IdleCause::kCollective;
      case KERNTAP_KIND_SLOW_LAUNCH:
        return IdleCause::kLaunchRate;
      case KERNTAP_KIND_OVERHEAD:
        return IdleCause::kOverhead;
      default:
        return IdleCause::kDriver;
    }
  }();
  return {cause, origin, function};
}

bool uses_device(const read::Process& process) {
  return std::ranges::any_of(process.catalog().kernels(), [](const auto& entry) {
    return entry.second.backend != KERNTAP_BACKEND_CPU && entry.second.kind == KERNTAP_KIND_KERNEL;
  });
}

}  // namespace kerntap::tool
