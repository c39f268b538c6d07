// The quantiles and the histogram of any number of durations, in bounded memory.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

namespace kerntap::tool {

/// `a + b` for values that are not negative, stopping at the largest int64_t.
inline int64_t saturating_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

struct DurationStats {
  int64_t total_ns = 0;
  int64_t median_ns = 0;
  int64_t p95_ns = 0;  ///< The shortest duration that 95% do not exceed.
  int64_t max_ns = 0;
};

/// How durations are distributed.
struct Spread {
  struct Bin {
    int64_t from_ns = 0;  ///< It reaches to the next one, or through the longest duration.
    uint64_t count = 0;
  };

  int64_t min_ns = 0;
  int64_t p25_ns = 0;
  int64_t p75_ns = 0;
  std::vector<Bin> bins;  ///< Of equal width on a logarithmic scale.
};

/// Durations, none of them negative. Up to kMostListed are kept one by one, and their quantiles are
/// exact. More are counted in buckets: a quantile is then exact below 2,048 ns, and within 0.05%
/// above. The count, the total, the shortest and the longest are always exact.
class Durations {
 public:
  static constexpr size_t kMostListed = 16'384;

  /// One that lies within another of these is left out of the total.
  void add(int64_t duration_ns, bool within_another = false) {
    total_ns_ = saturating_add(total_ns_, within_another ? 0 : duration_ns);
    min_ns_ = std::min(min_ns_, duration_ns);
    max_ns_ = std::max(max_ns_, duration_ns);
    ++size_;
    if (const size_t bucket = bucket_of(duration_ns); bucket < counts_.size()) {
      ++counts_[bucket];
    } else {
      listed_.push_back(duration_ns);
      count_if_many();
    }
  }

  /// For one that has been added, and turns out to lie within another.
  void leave_out_of_total(int64_t duration_ns) { total_ns_ -= std::min(total_ns_, duration_ns); }

  void take_in(const Durations& other);

  /// Nothing if there are no durations. It reorders them.
  std::optional<DurationStats> stats();
  std::optional<Spread> spread(int most_bins);

  /// The longest one that no more than `share` of the others are shorter than. There must be some.
  int64_t quantile(double share);

  /// The mean without the longest twentieth, and without the longest one of three or more.
  double trimmed_mean();

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] int64_t total_ns() const { return total_ns_; }

 private:
  /// A bucket holds the durations that agree in their leading bit and in this many after it.
  static constexpr int kBucketBits = 10;

  static size_t bucket_of(int64_t duration_ns) {
    const auto value = static_cast<uint64_t>(duration_ns);
    const auto dropped_bits = static_cast<size_t>(std::bit_width(value >> (kBucketBits + 1)));
    return (dropped_bits << kBucketBits) + (value >> dropped_bits);
  }

  [[nodiscard]] int64_t middle_of(size_t bucket) const;
  void count_if_many();
  int64_t at_rank(uint64_t rank);

  /// Calls `visit` with each duration, or bucket, and the number of launches that it stands for.
  template <typename Visit>
  void for_each(const Visit& visit) const;

  uint64_t size_ = 0;
  int64_t total_ns_ = 0;
  int64_t min_ns_ = INT64_MAX;
  int64_t max_ns_ = 0;
  // One of these two is empty.
  std::vector<int64_t> listed_;
  std::vector<uint64_t> counts_;
};

}  // namespace kerntap::tool
