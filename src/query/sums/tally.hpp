// The sums that a row of a group-by holds: calls, times, flops and bytes.
#pragma once

#include <cstdint>
#include <optional>

#include "query/sums/durations.hpp"
#include "read/launch.hpp"

namespace kerntap::tool {

struct Calls {
  uint64_t all = 0;
  uint64_t failed = 0;
  uint64_t unknown = 0;
  uint64_t untimed = 0;

  void add(read::Status status) {
    ++all;
    failed += status == read::Status::kFailed ? 1 : 0;
    unknown += status == read::Status::kUnknown ? 1 : 0;
    untimed += status == read::Status::kUntimed ? 1 : 0;
  }
  void add(const Calls& other) {
    all += other.all;
    failed += other.failed;
    unknown += other.unknown;
    untimed += other.untimed;
  }
};

/// Adds a time, if it is known, to a total that is unknown until then.
inline void add_time(std::optional<int64_t>& total_ns, std::optional<int64_t> more_ns) {
  if (more_ns) {
    total_ns = saturating_add(total_ns.value_or(0), *more_ns);
  }
}

/// How much a row matters to a group-by. Each launch counts a little, so that the rows of launches
/// without times are ranked too.
inline double weight_of(std::optional<int64_t> time_ns, uint64_t launches) {
  return static_cast<double>(std::max<int64_t>(time_ns.value_or(0), 0)) +
         static_cast<double>(launches);
}

/// An amount over a time, from the launches of which both are known.
class Rate {
 public:
  template <typename Amount>
  void add(std::optional<Amount> amount, std::optional<int64_t> duration_ns) {
    if (amount && duration_ns) {
      amount_ += static_cast<double>(*amount);
      duration_ns_ += static_cast<double>(*duration_ns);
    }
  }
  void add(const Rate& other) {
    amount_ += other.amount_;
    duration_ns_ += other.duration_ns_;
    covered_ns_ += other.covered_ns_;
    uncovered_ns_ += other.uncovered_ns_;
  }

  /// Notes that the amount of a launch of the row is among those added, or that it is unknown.
  void cover(const read::Launch& launch, bool is_known) {
    (is_known ? covered_ns_ : uncovered_ns_) += static_cast<double>(launch.self_ns().value_or(0));
  }

  /// The share of the row's time that belongs to launches whose amount is known. Nothing if there
  /// is no rate, or the row's launches took no time.
  [[nodiscard]] std::optional<double> coverage() const {
    const double all_ns = covered_ns_ + uncovered_ns_;
    return duration_ns_ > 0 && all_ns > 0 ? std::optional(covered_ns_ / all_ns) : std::nullopt;
  }

  [[nodiscard]] std::optional<double> per_second() const {
    return duration_ns_ > 0 ? std::optional(1e9 * amount_ / duration_ns_) : std::nullopt;
  }

 private:
  double amount_ = 0;
  double duration_ns_ = 0;
  double covered_ns_ = 0;
  double uncovered_ns_ = 0;
};

/// Flops and bytes. The totals count only what their marks own, so those of all rows add up.
struct Costs {
  std::optional<double> flops;  ///< It is rounded only once, up to 2^64.
  std::optional<uint64_t> bytes;
  Rate flop_rate;
  Rate byte_rate;

  /// For a row of one kernel, whose rate is the same whoever owns its flops.
  void add_stated(const read::OwnedAmounts& claim, std::optional<int64_t> duration_ns);

  /// For a row of many, where the rate must not count nested marks twice.
  void add_owned(const read::OwnedAmounts& claim, std::optional<int64_t> duration_ns);

  /// Each launch of a row goes to one of these, so that its rates say how much they cover. They
  /// belong with `add_stated` and `add_owned` respectively.
  void cover_stated(const read::Launch& launch) {
    flop_rate.cover(launch, launch.stated().flops().has_value());
    byte_rate.cover(launch, launch.stated().bytes().has_value());
  }
  void cover_owned(const read::Launch& launch);

  void add(const Costs& other);

 private:
  void add_totals(std::optional<double> more_flops, std::optional<uint64_t> more_bytes);

  double rounded_off_flops_ = 0;
};

/// The sums for the launches of one kernel or, in a row of a work, for the works.
struct CallSums {
  Calls calls;
  std::optional<DurationStats> time;
  std::optional<int64_t> self_ns;  ///< The time that is no other launch's; see Launch::self_ns.
  std::optional<double> share;     ///< `self_ns` over that of all kernels.
  Costs costs;

  /// Adds another row's sums. `time` and `share` are not sums, and are set at the end.
  void add(const CallSums& other);

  [[nodiscard]] double weight() const { return weight_of(self_ns, calls.all); }
};

/// CallSums while they are being added up, with the durations that their quantiles come from.
struct CallTally : CallSums {
  Durations durations;

  /// For a row of one kernel, in which each launch is a call.
  void add(const read::Launch& launch) {
    add_own_time(launch);
    add_call(launch, launch.duration_ns, launch.recursive);
  }

  /// A row of works takes the own time of each member, but only one call for each work.
  void add_own_time(const read::Launch& launch) {
    add_time(self_ns, launch.self_ns());
    costs.cover_stated(launch);
  }
  void add_call(const read::Launch& launch, std::optional<int64_t> duration_ns,
                bool is_within_another);

  void add(const CallTally& other);

  /// The sums, with their `time`.
  CallSums finish();
};

/// The sums for launches of any kernels: those in a range, or those in a group.
struct LaunchSums {
  uint64_t launches = 0;
  std::optional<int64_t> self_ns;
  std::optional<double> share;
  Costs costs;

  void add(const read::Launch& launch);
  void add(const LaunchSums& other);

  [[nodiscard]] double weight() const { return weight_of(self_ns, launches); }
};

/// Sets the share of each row, which has `self_ns`.
template <typename Rows>
void set_shares(Rows& rows, std::optional<int64_t> all_ns) {
  for (auto& row : rows) {
    if (row.self_ns && all_ns > 0) {
      row.share = static_cast<double>(*row.self_ns) / static_cast<double>(all_ns.value_or(1));
    }
  }
}

}  // namespace kerntap::tool
