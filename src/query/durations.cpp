#include "query/durations.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace kerntap::tool {

int64_t saturating_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? std::numeric_limits<int64_t>::max() : sum;
}

void Durations::add(int64_t duration_ns, bool within_another) {
  total_ns_ = saturating_add(total_ns_, within_another ? 0 : duration_ns);
  max_ns_ = std::max(max_ns_, duration_ns);
  if (++size_ == kCountedBelowNs) {
    start_counting();
  }
  keep(duration_ns);
}

void Durations::take_in(const Durations& other) {
  total_ns_ = saturating_add(total_ns_, other.total_ns_);
  max_ns_ = std::max(max_ns_, other.max_ns_);
  size_ += other.size_;
  if (counts_.empty() && size_ >= kCountedBelowNs) {
    start_counting();
  }
  std::transform(other.counts_.begin(), other.counts_.end(), counts_.begin(), counts_.begin(),
                 std::plus());
  for (const int64_t duration_ns : other.listed_) {
    keep(duration_ns);
  }
}

void Durations::keep(int64_t duration_ns) {
  if (static_cast<size_t>(duration_ns) < counts_.size()) {
    ++counts_[static_cast<size_t>(duration_ns)];
  } else {
    listed_.push_back(duration_ns);
  }
}

void Durations::start_counting() {
  counts_.resize(kCountedBelowNs);
  std::erase_if(listed_, [this](int64_t duration_ns) {
    if (duration_ns < kCountedBelowNs) {
      ++counts_[static_cast<size_t>(duration_ns)];
    }
    return duration_ns < kCountedBelowNs;
  });
}

int64_t Durations::at_rank(uint64_t rank) {
  for (size_t duration_ns = 0; duration_ns < counts_.size(); ++duration_ns) {
    if (rank < counts_[duration_ns]) {
      return static_cast<int64_t>(duration_ns);
    }
    rank -= counts_[duration_ns];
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
  for (int64_t duration_ns = 0; duration_ns < std::min(std::ssize(counts_), bound_ns);
       ++duration_ns) {
    shortfall_ns += static_cast<double>(counts_[static_cast<size_t>(duration_ns)]) *
                    static_cast<double>(bound_ns - duration_ns);
  }
  for (const int64_t duration_ns : listed_) {
    shortfall_ns += static_cast<double>(std::max<int64_t>(bound_ns - duration_ns, 0));
  }
  return static_cast<double>(bound_ns) - (shortfall_ns / static_cast<double>(kept));
}

std::optional<Spread> Durations::spread(int most_bins) {
  if (size_ == 0) {
    return std::nullopt;
  }
  Spread spread{.min_ns = at_rank(0), .p25_ns = quantile(0.25), .p75_ns = quantile(0.75)};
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
  const auto add_to_bin = [&bins](int64_t duration_ns, uint64_t more) {
    std::prev(std::ranges::upper_bound(bins.begin() + 1, bins.end(), duration_ns, {},
                                       &Spread::Bin::from_ns))
        ->count += more;
  };
  for (size_t duration_ns = 0; duration_ns < counts_.size(); ++duration_ns) {
    add_to_bin(static_cast<int64_t>(duration_ns), counts_[duration_ns]);
  }
  for (const int64_t duration_ns : listed_) {
    add_to_bin(duration_ns, 1);
  }
  return spread;
}

}  // namespace kerntap::tool
