#include "read/joins/clock_map.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "format/codec.hpp"

namespace kerntap::read {
namespace {

/// Twice the 500 parts per million by which NTP may slew the host's clock.
constexpr double kMaxDrift = 1e-3;

double difference(int64_t a, int64_t b) {
  return static_cast<double>(format::wrapping_sub(a, b));
}

}  // namespace

bool ClockMap::outdoes(const Pair& better, const Pair& worse) {
  return difference(better.offset_ns, worse.offset_ns) >=
         kMaxDrift * std::abs(difference(better.device_ns, worse.device_ns));
}

void ClockMap::add(int64_t device_ns, int64_t host_ns, bool host_is_early) {
  const Pair pair{.device_ns = device_ns, .offset_ns = format::wrapping_sub(host_ns, device_ns)};
  auto first = std::ranges::upper_bound(pairs_, device_ns, {}, &Pair::device_ns);
  auto last = first;
  if (host_is_early) {
    if ((first != pairs_.begin() && outdoes(*std::prev(first), pair)) ||
        (last != pairs_.end() && outdoes(*last, pair))) {
      return;
    }
    while (first != pairs_.begin() && outdoes(pair, *std::prev(first))) {
      --first;
    }
    while (last != pairs_.end() && outdoes(pair, *last)) {
      ++last;
    }
  }
  pairs_.insert(pairs_.erase(first, last), pair);
}

std::optional<int64_t> ClockMap::to_host_ns(int64_t device_ns) const {
  if (pairs_.empty()) {
    return std::nullopt;
  }
  // A long run has thousands of pairs, but most launches lie between the same two as the last one.
  thread_local size_t last_place = 0;
  if (last_place == 0 || last_place >= pairs_.size() ||
      device_ns < pairs_[last_place - 1].device_ns || device_ns >= pairs_[last_place].device_ns) {
    last_place = static_cast<size_t>(
        std::ranges::upper_bound(pairs_, device_ns, {}, &Pair::device_ns) - pairs_.begin());
  }
  const auto after = pairs_.begin() + static_cast<std::ptrdiff_t>(last_place);
  const Pair& before = after == pairs_.begin() ? *after : *std::prev(after);
  int64_t offset_ns = before.offset_ns;
  if (after != pairs_.begin() && after != pairs_.end()) {
    const double share =
        difference(device_ns, before.device_ns) / difference(after->device_ns, before.device_ns);
    offset_ns = format::wrapping_add(
        offset_ns, std::llrint(share * difference(after->offset_ns, before.offset_ns)));
  }
  return format::wrapping_add(device_ns, offset_ns);
}

}  // namespace kerntap::read
