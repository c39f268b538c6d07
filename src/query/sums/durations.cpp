#include "query/sums/durations.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace kerntap::tool {

void Durations::take_in(const Durations& other) {
  total_ns_ = saturating_add(total_ns_, other.total_ns_);
  min_ns_ = std::min(min_ns_, other.min_ns_);
  max_ns_ = std::max(max_ns_, other.max_ns_);
  size_ += other.size_;
  listed_.insert(listed_.end(), other.listed_.begin(), other.listed_.end());
  count_if_many();
  std::ranges::transform(other.counts_, counts_, counts_.begin(), std::plus());
}

void Durations::count_if_many() {
  if (size_ <= kMostListed) {
    return;
  }
  counts_.resize(bucket_of(max_ns_) + 1);
  for (const int64_t duration_ns : std::exchange(listed_, {})) {
    ++counts_[bucket_of(std::max<int64_t>(duration_ns, 0))];
  }
}

int64_t Durations::middle_of(size_t bucket) const {
  const size_t dropped_bits = std::max<size_t>(bucket >> kBucketBits, 1) - 1;
  const uint64_t first_ns = (bucket - (dropped_bits << kBucketBits)) << dropped_bits;
  const uint64_t width_ns = uint64_t{1} << dropped_bits;
  return std::clamp(static_cast<int64_t>(first_ns + (width_ns / 2)), min_ns_, max_ns_);
}

template <typename Visit>
void Durations::for_each(const Visit& visit) const {
  for (const int64_t duration_ns : listed_) {
    visit(duration_ns, 1);
  }
  for (size_t bucket = 0; bucket < counts_.size(); ++bucket) {
    visit(middle_of(bucket), counts_[bucket]);
  }
}

int64_t Durations::at_rank(uint64_t rank) {
  for (size_t bucket = 0; bucket < counts_.size(); ++bucket) {
    if (rank < counts_[bucket]) {
      return middle_of(bucket);
    }
    rank -= counts_[bucket];
  }
  const auto nth = listed_.begin() + static_cast<std::ptrdiff_t>(rank);
  std::ranges::nth_element(listed_, nth);
  return *nth;
}

std::optional<DurationStats> Durations::stats() {
  if (size_ == 0) {
    return std::nullopt;
  }
  return DurationStats{.total_ns = total_ns_,
                       .median_ns = std::midpoint(at_rank((size_ - 1) / 2), at_rank(size_ / 2)),
                       .p95_ns = at_rank((((95 * size_) + 99) / 100) - 1),
                       .max_ns = max_ns_};
}

int64_t Durations::quantile(double share) {
  return at_rank(static_cast<uint64_t>(share * static_cast<double>(size_ - 1)));
}

double Durations::trimmed_mean() {
  const uint64_t kept = size_ - (size_ < 3 ? 0 : std::max<uint64_t>(size_ / 20, 1));
  const int64_t bound_ns = at_rank(kept - 1);
  // Each one counts by how far it lies below the bound, so that ties need no care.
  double shortfall_ns = 0;
  for_each([&](int64_t duration_ns, uint64_t count) {
    shortfall_ns += static_cast<double>(count) *
                    static_cast<double>(std::max<int64_t>(bound_ns - duration_ns, 0));
  });
  return static_cast<double>(bound_ns) - (shortfall_ns / static_cast<double>(kept));
}

std::optional<Spread> Durations::spread(int most_bins) {
  if (size_ == 0) {
    return std::nullopt;
  }
  Spread spread{.min_ns = min_ns_, .p25_ns = quantile(0.25), .p75_ns = quantile(0.75)};
  std::vector<Spread::Bin>& bins = spread.bins = {{.from_ns = spread.min_ns}};
  const double first = std::max(1.0, static_cast<double>(spread.min_ns));
  const auto last = static_cast<double>(max_ns_);
  const double count = std::min<double>(most_bins, std::ceil(std::sqrt(size_)));
  for (int bin = 1; bin < count; ++bin) {
    const double from = std::ceil(first * std::pow(last / first, bin / count));
    if (from < last && from > static_cast<double>(bins.back().from_ns)) {
      bins.push_back({.from_ns = static_cast<int64_t>(from)});
    }
  }
  for_each([&bins](int64_t duration_ns, uint64_t more) {
    const auto next_bin = std::ranges::upper_bound(bins.begin() + 1, bins.end(), duration_ns, {},
                                                   &Spread::Bin::from_ns);
    std::prev(next_bin)->count += more;
  });
  return spread;
}

}  // namespace kerntap::tool
