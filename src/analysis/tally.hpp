// The sums that every view of a report has.
#pragma once

#include <cstdint>
#include <optional>

#include "analysis/durations.hpp"
#include "read/launch.hpp"

namespace kerntap::analysis {

struct Calls {
  uint64_t all = 0;
  uint64_t failed = 0;
  uint64_t unknown = 0;

  void add(read::Status status) {
    ++all;
    failed += status == read::Status::kFailed ? 1 : 0;
    unknown += status == read::Status::kUnknown ? 1 : 0;
  }
  void add(const Calls& other) {
    all += other.all;
    failed += other.failed;
    unknown += other.unknown;
  }
};

/// Adds a time, if it is known, to a total that is unknown until then.
inline void add_time(std::optional<int64_t>& total_ns, std::optional<int64_t> more_ns) {
  if (more_ns) {
    total_ns = saturating_add(total_ns.value_or(0), *more_ns);
  }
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
  }

  [[nodiscard]] std::optional<double> per_second() const {
    return duration_ns_ > 0 ? std::optional(1e9 * amount_ / duration_ns_) : std::nullopt;
  }

 private:
  double amount_ = 0;
  double duration_ns_ = 0;
};

/// Flops and bytes. The totals count only what their marks own, so those of all rows add up.
struct Costs {
  std::optional<long double> flops;  ///< Exact up to 2^64.
  std::optional<uint64_t> bytes;
  Rate flop_rate;
  Rate byte_rate;

  /// For a row of one kernel, whose rate is the same whoever owns its flops.
  void add_stated(const read::Claim& claim, std::optional<int64_t> duration_ns);

  /// For a row of many, where the rate must not count nested marks twice.
  void add_owned(const read::Claim& claim, std::optional<int64_t> duration_ns);

  void add(const Costs& other);

 private:
  void add_totals(std::optional<long double> more_flops, std::optional<uint64_t> more_bytes);
};

/// Launches of one kernel or, in a row of a work, the works.
struct Timed {
  Calls calls;
  std::optional<DurationStats> time;
  std::optional<int64_t> self_ns;  ///< Without the CPU launches inside them.
  std::optional<double> share;     ///< Of the own time of all kernels.
  Costs costs;

  /// The sums. `time` and `share` are set last.
  void add(const Timed& other);
};

/// Any kernels at all: those in a range, or in a group.
struct Mixed {
  uint64_t launches = 0;
  std::optional<int64_t> self_ns;
  std::optional<double> share;
  Costs costs;

  void add(const read::Launch& launch);
  void add(const Mixed& other);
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

}  // namespace kerntap::analysis
