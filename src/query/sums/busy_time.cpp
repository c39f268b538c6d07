#include "query/sums/busy_time.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

namespace kerntap::tool {
namespace {

using read::Interval;

uint64_t distance_ns(int64_t from_ns, int64_t to_ns) {
  return static_cast<uint64_t>(to_ns) - static_cast<uint64_t>(from_ns);
}

}  // namespace

void BusyTime::Union::add(const Interval& interval) {
  const int64_t from_ns = std::max(interval.start_ns, reached_ns);
  if (interval.end_ns > from_ns) {
    length_ns += distance_ns(from_ns, interval.end_ns);
    reached_ns = interval.end_ns;
  }
}

void BusyTime::take_in(BusyTime other) {
  if (!other.span_) {
    for (const TaggedInterval& interval : other.waiting_) {
      add(interval, interval.tag);
    }
    return;
  }
  settle();
  other.settle();
  const Interval theirs = other.span_.value_or(Interval());
  const Interval own = span_.value_or(theirs);
  is_exact_ &= other.is_exact_ && (!span_ || theirs.start_ns >= own.end_ns);
  span_ = {std::min(own.start_ns, theirs.start_ns), std::max(own.end_ns, theirs.end_ns)};
  all_.length_ns += other.all_.length_ns;
  tagged_.length_ns += other.tagged_.length_ns;
  for (const auto& [tag, time_ns] : other.shared_ns_) {
    add_shared(tag, time_ns);
  }
}

void BusyTime::sweep(size_t count) {
  if (count == 0) {
    return;
  }
  if (!std::ranges::is_sorted(waiting_, {}, &Interval::start_ns)) {
    // A merge sort gains from the order that each stream has within itself.
    std::ranges::stable_sort(waiting_, {}, &Interval::start_ns);
  }
  const Interval& first = waiting_.front();
  if (first.start_ns < now_ns_) {
    is_exact_ &= !span_ || first.start_ns >= span_->end_ns;
    advance_to(INT64_MAX);
    now_ns_ = all_.reached_ns = tagged_.reached_ns = INT64_MIN;
  }
  Interval& span = span_ ? *span_ : span_.emplace(first);
  span.start_ns = std::min(span.start_ns, first.start_ns);
  for (const TaggedInterval& interval : waiting_ | std::views::take(count)) {
    span.end_ns = std::max(span.end_ns, interval.end_ns);
    advance_to(interval.start_ns);
    all_.add(interval);
    if (interval.tag != 0) {
      tagged_.add(interval);
      open_.push_back({interval.end_ns, interval.tag, running_shared_ns_});
      std::ranges::push_heap(open_, std::greater(), &OpenInterval::end_ns);
    }
  }
  waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(count));
}

void BusyTime::advance_to(int64_t time_ns) {
  const auto pass_time = [this](int64_t until_ns) {
    if (open_.size() > 1 && until_ns > now_ns_) {
      running_shared_ns_ += static_cast<double>(distance_ns(now_ns_, until_ns)) *
                            (1 - (1 / static_cast<double>(open_.size())));
    }
    now_ns_ = until_ns;
  };
  for (; !open_.empty() && open_.front().end_ns <= time_ns; open_.pop_back()) {
    const OpenInterval& ending = open_.front();
    pass_time(ending.end_ns);
    if (running_shared_ns_ > ending.shared_at_start_ns) {
      add_shared(ending.tag, running_shared_ns_ - ending.shared_at_start_ns);
    }
    std::ranges::pop_heap(open_, std::greater(), &OpenInterval::end_ns);
  }
  pass_time(time_ns);
}

void BusyTime::add_shared(uint64_t tag, double time_ns) {
  constexpr size_t kMostTags = size_t{1} << 17;
  if (shared_ns_.size() < kMostTags || shared_ns_.contains(tag)) {
    shared_ns_[tag] += time_ns;
  }
}

void BusyTime::settle() {
  sweep(waiting_.size());
  waiting_.shrink_to_fit();
  advance_to(INT64_MAX);
}

std::optional<BusyTime::Totals> BusyTime::totals() {
  settle();
  if (!span_) {
    return std::nullopt;
  }
  const uint64_t span_ns = distance_ns(span_->start_ns, span_->end_ns);
  const uint64_t busy_ns = std::min(all_.length_ns, span_ns);
  return Totals{.busy_ns = static_cast<int64_t>(busy_ns),
                .idle_ns = static_cast<int64_t>(span_ns - busy_ns),
                .tagged_ns = static_cast<int64_t>(std::min(tagged_.length_ns, busy_ns)),
                .is_exact = is_exact_};
}

}  // namespace kerntap::tool
