#include "features/diff/wall_time.hpp"

#include <algorithm>

namespace kerntap::tool {

ProcessTime::ProcessTime(const read::Process& process)
    : started_ns_(
          format::wrapping_add(process.header().start_monotonic_ns, process.host_offset_ns())) {}

void ProcessTime::add(const read::Launch& launch) {
  const std::optional<int64_t> end_ns = launch.end_ns();
  if (!end_ns || !launch.start_ns) {
    return;
  }
  read::Interval& all = launches_ ? *launches_ : launches_.emplace(*launch.start_ns, *end_ns);
  double pause_ns =
      std::max(0.0, static_cast<double>(format::wrapping_sub(*launch.start_ns, all.end_ns)));
  all = {std::min(all.start_ns, *launch.start_ns), std::max(all.end_ns, *end_ns)};

  const bool is_kernel = launch.kernel().kind == KERNTAP_KIND_KERNEL;
  pause_ns += is_kernel ? std::exchange(before_transfer_ns_, 0) : 0;
  const auto [entry, is_first] =
      pauses_.try_emplace({launch.definition, launch.fact(KERNTAP_FACT_BLOCK_X).value_or(0)});
  if (is_first) {
    before_first_launches_ns_ += pause_ns;
  } else if (is_kernel) {
    auto& [longest_ns, second_ns] = entry->second;
    second_ns = std::clamp(pause_ns, second_ns, longest_ns);
    longest_ns = std::max(longest_ns, pause_ns);
  } else {
    before_transfer_ns_ = std::max(before_transfer_ns_, pause_ns);
  }
}

double ProcessTime::warm_up_ns() const {
  double sum_ns = before_first_launches_ns_ + before_transfer_ns_;
  // An autotuner such as XLA's launches a kernel on trial and compiles the real program afterwards,
  // so that pause comes before a later launch. It shows as one pause longer than all the others.
  for (const auto& [kernel, pauses] : pauses_) {
    sum_ns += pauses.longest_ns - pauses.second_ns;
  }
  return sum_ns;
}

void ProcessTime::add(const read::RangeSpan& span) {
  if (span.duration_ns) {
    last_range_end_ns_ =
        std::max(last_range_end_ns_, format::wrapping_add(span.begin_ns, *span.duration_ns));
  }
}

void WallTime::add(const ProcessTime& process) {
  if (!process.launches_) {
    return;
  }
  const read::Interval& launches = *process.launches_;
  first_started_ns_ = std::min(first_started_ns_, process.started_ns_);
  end_ns_ = std::max({end_ns_.value_or(INT64_MIN), launches.end_ns, process.last_range_end_ns_});
  any_launching_.add(launches);
  launching_ns_ += static_cast<double>(format::wrapping_sub(launches.end_ns, launches.start_ns));
  warm_up_ns_ += process.warm_up_ns();
}

std::optional<int64_t> WallTime::since(std::optional<int64_t> start_ns) const {
  if (!end_ns_) {
    return std::nullopt;
  }
  return std::max<int64_t>(0, format::wrapping_sub(*end_ns_, start_ns.value_or(first_started_ns_)));
}

std::optional<int64_t> WallTime::warm_ns() {
  const std::optional<BusyTime::Totals> totals = any_launching_.totals();
  if (!totals || launching_ns_ <= 0) {
    return std::nullopt;
  }
  const double warm_share = std::clamp(1 - (warm_up_ns_ / launching_ns_), 0.0, 1.0);
  return static_cast<int64_t>(
      std::clamp(static_cast<double>(totals->busy_ns) * warm_share, 0.0, 9e18));
}

}  // namespace kerntap::tool
