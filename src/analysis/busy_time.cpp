#include "analysis/busy_time.hpp"

#include <algorithm>
#include <memory>

#include "format/codec.hpp"
#include "read/merge.hpp"

namespace kerntap::analysis {
namespace {

using format::wrapping_add;
using format::wrapping_sub;

struct RunItem {
  int64_t gap_ns = 0;
  int64_t length_ns = 0;
  void fields(auto&& io) { io(gap_ns, length_ns); }
};

/// A source for read::Merge.
class RunSource {
 public:
  explicit RunSource(std::string_view run) : decoder_(run) {}

  bool advance() {
    if (decoder_.at_end()) {
      return false;
    }
    RunItem item;
    item.fields(decoder_);
    interval_.start_ns = wrapping_add(interval_.end_ns, item.gap_ns);
    interval_.end_ns = wrapping_add(interval_.start_ns, item.length_ns);
    return true;
  }

  [[nodiscard]] int64_t key() const { return interval_.start_ns; }
  [[nodiscard]] const BusyTime::Interval& interval() const { return interval_; }

 private:
  format::Decoder decoder_;
  BusyTime::Interval interval_{};
};

}  // namespace

void BusyTime::close_run() {
  if (!std::ranges::is_sorted(unsorted_, {}, &Interval::start_ns)) {
    // A merge sort, which gains from the order that each stream has within itself.
    std::ranges::stable_sort(unsorted_, {}, &Interval::start_ns);
  }
  format::ListBuilder run;
  int64_t previous_end_ns = 0;
  for (const auto& [start_ns, end_ns] : unsorted_) {
    run.add(RunItem{.gap_ns = wrapping_sub(start_ns, previous_end_ns),
                    .length_ns = wrapping_sub(end_ns, start_ns)});
    previous_end_ns = end_ns;
  }
  runs_.emplace_back(run.bytes());
  unsorted_.clear();
}

void BusyTime::take_in(BusyTime other) {
  other.close_run();
  std::ranges::move(other.runs_, std::back_inserter(runs_));
}

std::optional<BusyTime::Totals> BusyTime::totals() {
  close_run();
  read::Merge<RunSource> merge;
  for (const std::string& run : runs_) {
    merge.add(std::make_unique<RunSource>(run));
  }
  merge.resume();
  const RunSource* source = merge.next();
  if (source == nullptr) {
    return std::nullopt;
  }
  const int64_t first_ns = source->key();
  int64_t reached_ns = first_ns;
  Totals totals;
  for (; source != nullptr; source = merge.next()) {
    const auto [start_ns, end_ns] = source->interval();
    if (start_ns > reached_ns) {
      totals.idle_ns = wrapping_add(totals.idle_ns, wrapping_sub(start_ns, reached_ns));
    }
    reached_ns = std::max(reached_ns, end_ns);
  }
  totals.busy_ns = wrapping_sub(wrapping_sub(reached_ns, first_ns), totals.idle_ns);
  return totals;
}

}  // namespace kerntap::analysis
