#include "query/sums/ranges.hpp"

#include <ranges>
#include <unordered_map>

namespace kerntap::tool {

void RangeSummary::add(const RangeSummary& other) {
  LaunchSums::add(other);
  calls += other.calls;
  add_time(wall_ns, other.wall_ns);
  add_time(transfers_ns, other.transfers_ns);
}

double RangeSummary::weight() const {
  return LaunchSums::weight() + weight_of(wall_ns, calls) + weight_of(transfers_ns, 0);
}

void RangeTally::add(const read::RangeSpan& span) {
  observe(span);
  RangeSummary& summary = enter(span.path);
  ++summary.calls;
  ++passages_;
  add_time(summary.wall_ns, span.duration_ns);
  summary.costs.add_owned(span.claim, span.duration_ns);
}

// NOLINTNEXTLINE(misc-no-recursion): a path's depth is bounded.
RangeSummary& RangeTally::enter(const std::shared_ptr<const read::RangePath>& path) {
  if (!path) {
    return outside_;
  }
  if (path->depth <= entered_.size() && entered_[path->depth - 1].path == path) {
    leave_to(path->depth);
  } else {
    enter(path->outer);
    leave_to(path->depth - 1);
    entered_.push_back({.path = path});
  }
  return entered_.back().gained;
}

void RangeTally::leave_to(size_t depth) {
  for (; entered_.size() > depth; entered_.pop_back()) {
    const auto& [path, gained] = entered_.back();
    if (entered_.size() > 1) {
      RangeSummary& outer = entered_[entered_.size() - 2].gained;
      outer.LaunchSums::add(gained);
      add_time(outer.transfers_ns, gained.transfers_ns);
    }
    ranges_[path].add(gained);
  }
}

void RangeTally::merge(RangeTally&& later) {
  leave_to(0);
  later.leave_to(0);
  ranges_.merge(std::move(later.ranges_));
  outside_.add(later.outside_);
  passages_ += later.passages_;
}

std::vector<RangeSummary> RangeTally::finish() {
  using Row = GroupBy<ByRange, RangeSummary>::Row;
  leave_to(0);
  ranges_.regroup();
  std::unordered_map<size_t, std::vector<const Row*>> inner_rows;
  for (const Row& row : ranges_.rows().rows() | std::views::reverse) {
    inner_rows[row.key.outer_hash].push_back(&row);
  }
  std::vector<RangeSummary> rows;
  for (std::vector<const Row*> to_visit = std::move(inner_rows[0]); !to_visit.empty();) {
    const Row& row = *to_visit.back();
    to_visit.pop_back();
    rows.emplace_back(row.sums).path = row.key.path;
    rows.back().has_counter = ranges_.counters().has_counter(row.key.path->name);
    if (const auto inner = inner_rows.extract(row.hash)) {
      to_visit.insert(to_visit.end(), inner.mapped().begin(), inner.mapped().end());
    }
  }
  if (outside_.launches > 0) {
    rows.push_back(outside_);
  }
  return rows;
}

}  // namespace kerntap::tool
