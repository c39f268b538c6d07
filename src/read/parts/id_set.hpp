// A set of launch ids. Each thread takes its ids in long runs, so it is kept as intervals.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace kerntap::read {

class IdSet {
 public:
  /// Adds the ids from `first` through `last`. Call `finish` after the last of these.
  void add(uint64_t first, uint64_t last) {
    if (!runs_.empty() && runs_.back().last + 1 == first) {
      runs_.back().last = last;
    } else {
      runs_.push_back({first, last});
    }
  }

  void finish() {
    std::ranges::sort(runs_, {}, &Run::first);
    std::vector<Run> merged;
    for (const Run& run : runs_) {
      if (!merged.empty() && run.first <= merged.back().last + 1) {
        merged.back().last = std::max(merged.back().last, run.last);
      } else {
        merged.push_back(run);
      }
    }
    runs_ = std::move(merged);
  }

  [[nodiscard]] bool contains(uint64_t id) const { return overlaps(id, id); }

  [[nodiscard]] bool overlaps(uint64_t first, uint64_t last) const {
    const auto run = std::ranges::lower_bound(runs_, first, {}, &Run::last);
    return run != runs_.end() && run->first <= last;
  }

 private:
  struct Run {
    uint64_t first;
    uint64_t last;
  };

  std::vector<Run> runs_;
};

}  // namespace kerntap::read
