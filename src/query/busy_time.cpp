#include "query/busy_time.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <tuple>

namespace kerntap::tool {

void BusyTime::close_run() {
  if (!std::ranges::is_sorted(unsorted_, {}, &read::Interval::start_ns)) {
    // A merge sort, which gains from the order that each stream has within itself.
    std::ranges::stable_sort(unsorted_, {}, &read::Interval::start_ns);
  }
  runs_.push_back({.packed = read::PackedIntervals::pack(unsorted_)});
  unsorted_.clear();
}

void BusyTime::take_in(BusyTime other, std::vector<uint32_t> new_tags) {
  other.close_run();
  const auto shared = std::make_shared<const std::vector<uint32_t>>(std::move(new_tags));
  for (Run& run : other.runs_) {
    runs_.push_back({std::move(run.packed), run.new_tags ? run.new_tags : shared});
  }
}

read::Merge<read::PackedIntervals> BusyTime::in_order() {
  close_run();
  read::Merge<read::PackedIntervals> merge;
  for (const auto& [packed, new_tags] : runs_) {
    merge.add(std::make_unique<read::PackedIntervals>(
        packed, new_tags ? *new_tags : std::span<const uint32_t>()));
  }
  merge.resume();
  return merge;
}

std::vector<double> BusyTime::shared_ns() {
  // Each open interval has its end, its tag, and the value of `sum_ns` at its start.
  using Open = std::tuple<int64_t, uint32_t, double>;
  std::priority_queue<Open, std::vector<Open>, std::greater<>> open;
  std::vector<double> by_tag;
  int64_t now_ns = 0;
  // A running total of the time that each open interval has had to share with the others. An
  // interval's own result is how much this total grows between its start and its end.
  double sum_ns = 0;
  const auto pass_time = [&](int64_t until_ns) {
    if (open.size() > 1) {
      const auto passed_ns = static_cast<double>(format::wrapping_sub(until_ns, now_ns));
      sum_ns += passed_ns * (1 - (1 / static_cast<double>(open.size())));
    }
    now_ns = until_ns;
  };
  const auto advance_to = [&](int64_t until_ns) {
    for (; !open.empty() && std::get<0>(open.top()) <= until_ns; open.pop()) {
      const auto [end_ns, tag, sum_at_start_ns] = open.top();
      pass_time(end_ns);
      by_tag.resize(std::max<size_t>(by_tag.size(), tag + 1));
      by_tag[tag] += sum_ns - sum_at_start_ns;
    }
    pass_time(until_ns);
  };
  read::Merge<read::PackedIntervals> merge = in_order();
  for (const auto* source = merge.next(); source != nullptr; source = merge.next()) {
    const read::TaggedInterval& interval = source->interval();
    if (interval.tag != 0) {
      advance_to(interval.start_ns);
      open.emplace(interval.end_ns, interval.tag, sum_ns);
    }
  }
  advance_to(INT64_MAX);
  return by_tag;
}

std::optional<BusyTime::Totals> BusyTime::totals() {
  read::Merge<read::PackedIntervals> merge = in_order();
  const read::PackedIntervals* source = merge.next();
  if (source == nullptr) {
    return std::nullopt;
  }
  const int64_t first_ns = source->key();
  int64_t reached_ns = first_ns;
  uint64_t idle_ns = 0;  // Unsigned, since a damaged trace's times may be any distance apart.
  for (; source != nullptr; source = merge.next()) {
    const auto [start_ns, end_ns] = read::Interval(source->interval());
    if (start_ns > reached_ns) {
      idle_ns += static_cast<uint64_t>(start_ns) - static_cast<uint64_t>(reached_ns);
    }
    reached_ns = std::max(reached_ns, end_ns);
  }
  const uint64_t all_ns = static_cast<uint64_t>(reached_ns) - static_cast<uint64_t>(first_ns);
  return Totals{.busy_ns = static_cast<int64_t>(all_ns - idle_ns),
                .idle_ns = static_cast<int64_t>(idle_ns)};
}

}  // namespace kerntap::tool
