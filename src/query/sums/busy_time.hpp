// How long at least one of many intervals was open, such as the launches on a device.
//
// Intervals may come in any order. They wait in a buffer, from which a sweep takes them in order of
// their starts. Up to kMostWaiting intervals, the result is always exact. Past that the sweep has
// to start early, and the result is exact as long as they come roughly in order of time, as the
// launches of one process do. If intervals come for a time that has been swept already, as when a
// second process used the same device, they are taken not to overlap the earlier ones. The busy
// time is then an upper bound, and the totals say so.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "read/support/interval.hpp"

namespace kerntap::tool {

class BusyTime {
 public:
  static constexpr size_t kMostWaiting = size_t{1} << 20;

  struct Totals {
    int64_t busy_ns = 0;
    int64_t idle_ns = 0;    ///< Between the first start and the last end.
    int64_t tagged_ns = 0;  ///< How long an interval with a tag was open.
    bool is_exact = true;
  };

  using TimeByTag = std::unordered_map<uint64_t, double>;

  explicit BusyTime(size_t most_waiting = kMostWaiting) : most_waiting_(most_waiting) {}

  /// A tag other than 0 says what took place in the interval.
  void add(read::Interval interval, uint64_t tag = 0) {
    if (waiting_.size() >= most_waiting_) {
      sweep(waiting_.size() - (most_waiting_ / 8));
    }
    waiting_.push_back({interval, tag});
  }

  void take_in(BusyTime other);

  [[nodiscard]] size_t waiting() const { return waiting_.size(); }

  /// Sweeps all that waits, and frees its memory.
  void settle();

  /// Nothing if there are no intervals. It settles them.
  std::optional<Totals> totals();

  /// Once all is settled: by tag, the time that its intervals spent beside other tagged ones. Of a
  /// moment in which n are open, each has 1/n to itself, and the rest counts here.
  [[nodiscard]] const TimeByTag& shared_ns() const { return shared_ns_; }

 private:
  struct TaggedInterval : read::Interval {
    uint64_t tag = 0;
  };

  /// The length of the union of intervals that come in order of their starts.
  struct Union {
    int64_t reached_ns = INT64_MIN;
    uint64_t length_ns = 0;  ///< Unsigned, since a damaged trace's times may be any distance apart.

    void add(const read::Interval& interval);
  };

  struct OpenInterval {
    int64_t end_ns = 0;
    uint64_t tag = 0;
    double shared_at_start_ns = 0;
  };

  void sweep(size_t count);
  void advance_to(int64_t time_ns);
  void add_shared(uint64_t tag, double time_ns);

  size_t most_waiting_;
  std::deque<TaggedInterval> waiting_;

  std::optional<read::Interval> span_;  ///< From the first start to the last end of those swept.
  bool is_exact_ = true;
  Union all_;
  Union tagged_;
  int64_t now_ns_ = INT64_MIN;
  std::vector<OpenInterval> open_;  ///< The tagged ones, as a heap with the earliest end on top.
  /// A running total of the time that each open interval has had to share with the others. An
  /// interval's own result is how much this total grows between its start and its end.
  double running_shared_ns_ = 0;
  TimeByTag shared_ns_;
};

}  // namespace kerntap::tool
