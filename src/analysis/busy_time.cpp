#include "analysis/busy_time.hpp"

#include <algorithm>
#include <memory>

#include "read/merge.hpp"

namespace kerntap::analysis {

void BusyTime::close_run() {
  if (!std::ranges::is_sorted(unsorted_, {}, &read::Interval::start_ns)) {
    // A merge sort, which gains from the order that each stream has within itself.
    std::ranges::stable_sort(unsorted_, {}, &read::Interval::start_ns);
  }
  runs_.push_back(read::PackedIntervals::pack(unsorted_));
  unsorted_.clear();
}

void BusyTime::take_in(BusyTime other) {
  other.close_run();
  std::ranges::move(other.runs_, std::back_inserter(runs_));
}

std::optional<BusyTime::Totals> BusyTime::totals() {
  close_run();
  read::Merge<read::PackedIntervals> merge;
  for (const std::string& run : runs_) {
    merge.add(std::make_unique<read::PackedIntervals>(run));
  }
  merge.resume();
  const read::PackedIntervals* source = merge.next();
  if (source == nullptr) {
    return std::nullopt;
  }
  const int64_t first_ns = source->key();
  int64_t reached_ns = first_ns;
  uint64_t idle_ns = 0;  // Unsigned, since a damaged trace's times may be any distance apart.
  for (; source != nullptr; source = merge.next()) {
    const auto [start_ns, end_ns] = source->interval();
    if (start_ns > reached_ns) {
      idle_ns += static_cast<uint64_t>(start_ns) - static_cast<uint64_t>(reached_ns);
    }
    reached_ns = std::max(reached_ns, end_ns);
  }
  const uint64_t all_ns = static_cast<uint64_t>(reached_ns) - static_cast<uint64_t>(first_ns);
  return Totals{.busy_ns = static_cast<int64_t>(all_ns - idle_ns),
                .idle_ns = static_cast<int64_t>(idle_ns)};
}

}  // namespace kerntap::analysis
