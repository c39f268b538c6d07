#include "query/sums/tally.hpp"

namespace kerntap::tool {

void Costs::add_stated(const read::OwnedAmounts& claim, std::optional<int64_t> duration_ns) {
  add_totals(claim.flops(), claim.bytes());
  flop_rate.add(claim.stated.flops(), duration_ns);
  byte_rate.add(claim.stated.bytes(), duration_ns);
}

void Costs::add_owned(const read::OwnedAmounts& claim, std::optional<int64_t> duration_ns) {
  add_totals(claim.flops(), claim.bytes());
  flop_rate.add(claim.flops(), duration_ns);
  byte_rate.add(claim.bytes(), duration_ns);
}

void Costs::cover_owned(const read::Launch& launch) {
  flop_rate.cover(launch, launch.is_in_flops);
  byte_rate.cover(launch, launch.is_in_bytes);
}

void Costs::add(const Costs& other) {
  rounded_off_flops_ += other.rounded_off_flops_;
  add_totals(other.flops, other.bytes);
  flop_rate.add(other.flop_rate);
  byte_rate.add(other.byte_rate);
}

void Costs::add_totals(std::optional<double> more_flops, std::optional<uint64_t> more_bytes) {
  if (more_flops) {
    // A double holds every whole number up to 2^53. Only past that is the slower type needed.
    const double before = flops.value_or(0);
    flops = before + *more_flops;
    if (*flops >= 0x1p53 && *flops < 0x1p64) {
      const long double exact = static_cast<long double>(before) + *more_flops + rounded_off_flops_;
      flops = static_cast<double>(exact);
      rounded_off_flops_ = static_cast<double>(exact - *flops);
    }
  }
  if (uint64_t sum = 0; more_bytes) {
    bytes = __builtin_add_overflow(bytes.value_or(0), *more_bytes, &sum) ? UINT64_MAX : sum;
  }
}

void CallSums::add(const CallSums& other) {
  calls.add(other.calls);
  add_time(self_ns, other.self_ns);
  costs.add(other.costs);
}

// These run for every launch. Passing optional amounts between functions would take longer than
// adding them up, so this one and LaunchSums::add have their callees inlined.
[[gnu::flatten]] void CallTally::add_call(const read::Launch& launch,
                                          std::optional<int64_t> duration_ns,
                                          bool is_within_another) {
  calls.add(launch.status);
  if (duration_ns) {
    durations.add(*duration_ns, is_within_another);
  }
  if (const read::OwnedAmounts* claim = launch.claim();
      claim != nullptr && !claim->stated.empty()) {
    costs.add_stated(*claim, launch.stated_ns());
  }
}

void CallTally::add(const CallTally& other) {
  CallSums::add(other);
  durations.take_in(other.durations);
}

CallSums CallTally::finish() {
  time = durations.stats();
  return static_cast<const CallSums&>(*this);
}

[[gnu::flatten]] void LaunchSums::add(const read::Launch& launch) {
  ++launches;
  add_time(self_ns, launch.self_ns());
  costs.cover_owned(launch);
  if (const read::OwnedAmounts* claim = launch.claim();
      claim != nullptr && !claim->stated.empty()) {
    costs.add_owned(*claim, launch.stated_ns());
  }
}

void LaunchSums::add(const LaunchSums& other) {
  launches += other.launches;
  add_time(self_ns, other.self_ns);
  costs.add(other.costs);
}

}  // namespace kerntap::tool
