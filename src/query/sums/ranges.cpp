#include "query/sums/ranges.hpp"

#include <ranges>
#include <unordered_map>

namespace kerntap::tool {

void RangeSummary::add(const RangeSummary& other) {
  LaunchSums::add(other);
  calls += other.calls;
  add_time(wall_ns, other.wall_ns);
}

double RangeSummary::weight() const {
  return LaunchSums::weight() + weight_of(wall_ns, calls);
}

void RangeTally::add(const read::RangeSpan& span) {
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
  if (path->depth <= entered_.size() && entered_[path->depth - 1].key.path == path) {
    leave_to(path->depth);
  } else {
    enter(path->outer);
    leave_to(path->depth - 1);
    entered_.push_back({.key = {path, entered_.empty() ? 0 : entered_.back().key.hash()}});
  }
  return entered_.back().gained;
}

void RangeTally::leave_to(size_t depth) {
  for (; entered_.size() > depth; entered_.pop_back()) {
    auto& [key, gained] = entered_.back();
    if (entered_.size() > 1) {
      entered_[entered_.size() - 2].gained.LaunchSums::add(gained);
    }
    ranges_[std::move(key)].add(gained);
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
  std::unordered_map<size_t, std::vector<const Row*>> inner_rows;
  for (const Row& row : ranges_.rows() | std::views::reverse) {
    inner_rows[row.key.outer_hash].push_back(&row);
  }
  std::vector<RangeSummary> rows;
  for (std::vector<const Row*> to_visit = std::move(inner_rows[0]); !to_visit.empty();) {
    const Row& row = *to_visit.back();
    to_visit.pop_back();
    rows.emplace_back(row.sums).path = row.key.path;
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
