#include "read/joins/open_ranges.hpp"

#include <ranges>
#include <vector>

#include "format/codec.hpp"
#include "format/layout.hpp"

namespace kerntap::read {
namespace {

using Path = std::shared_ptr<const RangePath>;

bool is_cut(const Path& path) {
  return path && path->depth > RangePath::kMaxDepth;
}

Path extended(const Path& outer, std::string_view name) {
  if (is_cut(outer)) {
    return outer;
  }
  const size_t depth = outer ? outer->depth + 1 : 1;
  return std::make_shared<const RangePath>(
      RangePath{.outer = outer,
                .name = std::string(depth > RangePath::kMaxDepth ? format::kTruncationMark : name),
                .depth = depth});
}

}  // namespace

std::string RangePath::text() const {
  std::vector<const RangePath*> ranges;
  for (const RangePath* range = this; range != nullptr; range = range->outer.get()) {
    ranges.push_back(range);
  }
  std::string joined;
  for (const RangePath* range : std::views::reverse(ranges)) {
    joined.append(range->outer ? "/" : "").append(range->name);
  }
  return joined;
}

void OpenRanges::begin(uint64_t tid, uint64_t range, std::string_view name, RangeSpan span) {
  if (places_.emplace(range, Place{.tid = tid, .order = ++begun_}).second) {
    Thread& thread = threads_[tid];
    span.tid = tid;
    span.path = thread.path = extended(thread.path, name);
    thread.ranges.emplace(begun_,
                          Open{.range = range, .name = std::string(name), .span = std::move(span)});
  }
}

void OpenRanges::end(uint64_t range, std::optional<int64_t> time_ns, bool is_own) {
  const auto place = places_.extract(range);
  if (!place) {
    return;
  }
  Thread& thread = threads_[place.mapped().tid];
  RangeSpan span = std::move(thread.ranges.extract(place.mapped().order).mapped().span);
  if (time_ns && *time_ns >= span.begin_ns) {
    span.duration_ns = format::wrapping_sub(*time_ns, span.begin_ns);
  }
  if (is_own) {
    report(span);
  }
  if (thread.path == span.path && !is_cut(span.path)) {
    thread.path = span.path->outer;
    return;
  }
  thread.rebuild_path();  // Ranges that any thread may end need not nest.
}

void OpenRanges::Thread::rebuild_path() {
  path = leaders_path;
  for (auto open = ranges.begin(); open != ranges.end() && !is_cut(path); ++open) {
    path = extended(path, open->second.name);
  }
}

void OpenRanges::join(uint64_t tid, uint64_t leader_tid,
                      const std::function<bool(uint64_t, const RangeSpan&)>& began_later) {
  const Thread& leader = threads_[leader_tid];
  Path around = leader.leaders_path;
  for (const auto& [order, open] : std::views::reverse(leader.ranges)) {
    if (!began_later(open.range, open.span)) {
      around = open.span.path;
      break;
    }
  }
  Thread& worker = threads_[tid];
  worker.leaders_path = std::move(around);
  worker.rebuild_path();
}

void OpenRanges::leave_team(uint64_t tid) {
  Thread& worker = threads_[tid];
  worker.leaders_path = nullptr;
  worker.rebuild_path();
}

void OpenRanges::end_all() {
  for (const auto& [tid, thread] : threads_) {
    for (const auto& [order, open] : thread.ranges) {
      report(open.span);
    }
  }
  threads_.clear();
  places_.clear();
}

void OpenRanges::report(const RangeSpan& span) const {
  if (listener_) {
    listener_(span);
  }
}

}  // namespace kerntap::read
