#include "features/steps/gap_sweep.hpp"

#include <algorithm>

#include "hardware/backends.hpp"

namespace kerntap::tool {
namespace {

/// A launch that is issued to an idle device starts within about this time.
constexpr int64_t kUsualLatencyNs = 30'000;
constexpr size_t kMostPending = 16'384;

/// Why a launch that had been issued did not start.
Culprit delay_of(const TimedLaunch& last, const TimedLaunch& next, int64_t delay_ns) {
  IdleCause cause = IdleCause::kDispatch;
  if (delay_ns > kUsualLatencyNs) {
    if (next.kind == TimedLaunch::Kind::kCollective ||
        last.kind == TimedLaunch::Kind::kCollective) {
      cause = IdleCause::kCollective;
    } else if (next.waits_for_other_work) {
      cause = IdleCause::kStream;
    }
  }
  return {cause, next.origin};
}

}  // namespace

GapSweep::DeviceState& GapSweep::state_of(const read::Device* device) {
  const auto state = std::ranges::find(devices_, device, &DeviceState::device);
  return state != devices_.end() ? *state : devices_.emplace_back(DeviceState{.device = device});
}

void GapSweep::add(const TimedCall& call) {
  host_.add(call);
  if (is_opening_ && opening_calls_.size() < kMostPending) {
    opening_calls_.push_back(call);
  }
}

void GapSweep::add(const TimedLaunch& launch, const Listener& listener) {
  constexpr size_t kOpeningLaunches = 4096;
  if (is_opening_ && opening_launches_.size() == kOpeningLaunches) {
    flush(listener);
  }
  if (is_opening_) {
    opening_launches_.push_back(launch);
  }
  DeviceState& state = state_of(launch.device);
  std::deque<TimedLaunch>& pending = state.pending;
  while (!pending.empty() &&
         (pending.front().start_ns <= launch.issue_ns || pending.size() >= kMostPending)) {
    settle(state, pending.front(), listener);
    pending.pop_front();
  }
  if (launch.device == nullptr) {
    settle(state, launch, listener);
  } else if (pending.empty() || pending.back().start_ns <= launch.start_ns) {
    pending.push_back(launch);
  } else {
    pending.insert(std::ranges::upper_bound(pending, launch.start_ns, {}, &TimedLaunch::start_ns),
                   launch);
  }
}

void GapSweep::flush(const Listener& listener) {
  for (DeviceState& state : devices_) {
    for (const TimedLaunch& launch : std::exchange(state.pending, {})) {
      settle(state, launch, listener);
    }
  }
  is_opening_ = false;
}

void GapSweep::skip_to(int64_t time_ns, const Listener& listener) {
  flush(listener);
  skipped_to_ns_ = time_ns;
  for (DeviceState& state : devices_) {
    state.last.reset();
  }
}

void GapSweep::take_in(GapSweep&& later, const Listener& listener) {
  for (const TimedCall& call : later.opening_calls_) {
    add(call);
  }
  for (const TimedLaunch& launch : later.opening_launches_) {
    add(launch, listener);
  }
  flush(listener);
  host_ = std::move(later.host_);
  for (DeviceState& theirs : later.devices_) {
    DeviceState& state = state_of(theirs.device);
    if (theirs.last && (!state.last || theirs.last->end_ns >= state.last->end_ns)) {
      state.last = theirs.last;
    }
  }
}

void GapSweep::settle(DeviceState& state, const TimedLaunch& launch, const Listener& listener) {
  if (!state.last && !skipped_to_ns_) {
    state.last = launch;
    return;
  }
  TimedLaunch& last = state.last ? *state.last
                                 : state.last.emplace(TimedLaunch{
                                       .end_ns = skipped_to_ns_.value_or(0), .tid = launch.tid});
  if (launch.start_ns > last.end_ns && !is_opening_) {
    explain_gap(last, launch);
    listener(pieces_, launch);
  }
  if (launch.end_ns >= last.end_ns) {
    last = launch;
  }
}

void GapSweep::explain_gap(const TimedLaunch& last, const TimedLaunch& next) {
  pieces_.clear();
  const int64_t issued_ns = std::max(next.issue_ns, last.end_ns);
  const int64_t delay_ns = next.start_ns - issued_ns;
  if (next.issue_ns < last.end_ns - kUsualLatencyNs && delay_ns <= kUsualLatencyNs) {
    // This is nearly every gap of a busy device, and it is quicker to fill the piece in place.
    GapPiece& piece = pieces_.emplace_back();
    piece.cause = IdleCause::kDispatch;
    piece.origin = next.origin;
    piece.times = {last.end_ns, next.start_ns};
    return;
  }
  if (issued_ns > last.end_ns) {
    explain_host({last.end_ns, issued_ns}, last, next);
  }
  const int64_t reached_ns =
      delay_ns > kUsualLatencyNs ? explain_own_call(issued_ns, next) : issued_ns;
  if (next.start_ns > reached_ns) {
    // The usual time from a call to the launch's start is a part of the cost of launching.
    const bool is_late = delay_ns <= kUsualLatencyNs &&
                         next.start_ns - next.issue_ns <= kUsualLatencyNs &&
                         (issued_ns > last.end_ns || 10 * delay_ns > kUsualLatencyNs);
    if (is_late && !pieces_.empty()) {
      pieces_.back().times.end_ns = next.start_ns;
    } else {
      pieces_.push_back({is_late ? Culprit{IdleCause::kLaunchRate, next.origin}
                                 : delay_of(last, next, next.start_ns - reached_ns),
                         {reached_ns, next.start_ns}});
    }
  }
  charge_tracing(next);
}

/// A launch may be held up inside its own call, which then loads code or stages a copy. This
/// returns the time up to which that explains the gap.
int64_t GapSweep::explain_own_call(int64_t issued_ns, const TimedLaunch& next) {
  int64_t reached_ns = issued_ns;
  calls_.clear();
  host_.find_calls(next.tid, {issued_ns, next.start_ns}, calls_);
  for (const TimedCall* call : calls_) {
    const int64_t end_ns = std::min(call->times.end_ns, next.start_ns);
    if (call->times.start_ns <= next.issue_ns + kUsualLatencyNs && end_ns > reached_ns &&
        call->function->kind != KERNTAP_KIND_WAIT &&
        (call->times.start_ns <= next.issue_ns || !call->is_wait())) {
      Culprit culprit = call->culprit();
      if (culprit.origin.site == nullptr && culprit.cause != IdleCause::kOverhead) {
        culprit.origin = next.origin;
      }
      pieces_.push_back({culprit, {std::exchange(reached_ns, end_ns), end_ns}});
    }
  }
  return reached_ns;
}

void GapSweep::explain_host(read::Interval times, const TimedLaunch& last,
                            const TimedLaunch& next) {
  calls_.clear();
  host_.find_calls(next.tid, times, calls_);
  if (calls_.empty() && last.tid != next.tid) {
    host_.find_calls(last.tid, times, calls_);
  }
  // A wait leaves the device with nothing to do, so the host's way to its next launch is the wait's
  // fault. A trace without host calls shows a wait only by the copy that came before it.
  Culprit otherwise{IdleCause::kLaunchRate, next.origin};
  if (calls_.empty() && last.kind == TimedLaunch::Kind::kDownload) {
    otherwise = {IdleCause::kWait, last.origin, last.origin.kernel};
  }
  int64_t reached_ns = times.start_ns;
  for (const TimedCall* found : calls_) {
    const TimedCall& call = *found;
    if (call.times.start_ns > reached_ns) {
      host_.explain({reached_ns, call.times.start_ns}, next, otherwise, pieces_);
      reached_ns = call.times.start_ns;
    }
    // A call that lies inside another counts as a part of it.
    const int64_t end_ns = std::min(call.times.end_ns, times.end_ns);
    if (end_ns > reached_ns) {
      pieces_.push_back({call.culprit(), {std::exchange(reached_ns, end_ns), end_ns}});
    }
    if (call.is_wait() &&
        (call.times.start_ns < times.start_ns || last.kind == TimedLaunch::Kind::kDownload)) {
      otherwise = call.culprit();
    }
  }
  if (times.end_ns > reached_ns) {
    host_.explain({reached_ns, times.end_ns}, next, otherwise, pieces_);
  }
}

/// Where the host cannot keep up, the time that kerntap adds to each launch is idle time too.
void GapSweep::charge_tracing(const TimedLaunch& next) {
  if (next.device == nullptr || pieces_.back().cause != IdleCause::kLaunchRate) {
    return;
  }
  read::Interval& times = pieces_.back().times;
  const int64_t end_ns = times.end_ns;
  times.end_ns -=
      std::min(traits_of(next.device->backend).tracing_ns, (end_ns - times.start_ns) / 2);
  if (const int64_t begin_ns = times.end_ns; begin_ns < end_ns) {
    pieces_.push_back({{IdleCause::kOverhead}, {begin_ns, end_ns}});
  }
}

}  // namespace kerntap::tool
