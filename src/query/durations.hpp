#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace kerntap::tool {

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

/// Durations, none negative, kept so that their quantiles are exact. Once there are many, the
/// short ones are only counted, since programs that launch millions launch short ones.
class Durations {
 public:
  /// One that lies within another of these is left out of the total.
  void add(int64_t duration_ns, bool within_another = false);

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
  static constexpr int64_t kCountedBelowNs = 32'768;

  void start_counting();
  void keep(int64_t duration_ns);
  int64_t at_rank(uint64_t rank);

  uint64_t size_ = 0;
  int64_t total_ns_ = 0;
  int64_t max_ns_ = 0;
  std::vector<uint64_t> counts_;
  std::vector<int64_t> listed_;
};

/// `a + b` for values that are not negative, stopping at the largest int64_t.
int64_t saturating_add(int64_t a, int64_t b);

}  // namespace kerntap::tool
