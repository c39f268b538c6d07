#include "query/sums/shapes.hpp"

#include <algorithm>

namespace kerntap::tool {

ShapeTally ShapeTally::fork(const read::Part& part) {
  ShapeTally tally;
  tally.window_ = part.window;
  return tally;
}

void ShapeTally::add(const read::Launch& launch) {
  ByShape key = ByShape::of(launch);
  const bool is_within = is_within_same_shape(launch, key);
  CallTally& tally = shapes[std::move(key)];
  tally.add_own_time(launch);
  if (stands_for_call(launch)) {
    tally.add_call(launch, launch.stated_ns(), is_within);
  }
}

bool ShapeTally::is_within_same_shape(const read::Launch& launch, const ByShape& key) {
  if ((!launch.recursive && launch.inner_ns == 0) || !stands_for_call(launch) ||
      !launch.stated_ns()) {
    return false;
  }
  const InnerLaunch own{.thread = {launch.process, launch.recorded_tid},
                        .hash = key.hash(),
                        .end_ns = launch.end_ns().value_or(INT64_MIN),
                        .duration_ns = launch.stated_ns().value_or(0)};
  std::vector<OuterLaunch>& open = open_[own.thread];
  while (!open.empty() && open.back().end_ns < own.end_ns) {
    open.pop_back();
  }
  if (launch.recursive && launch_around(own) != nullptr) {
    return true;
  }
  if (launch.recursive && window_.from_ns != INT64_MIN) {
    undecided_.push_back(own);
  }
  open.push_back({key, own.hash, own.end_ns});
  return false;
}

const ShapeTally::OuterLaunch* ShapeTally::launch_around(const InnerLaunch& inner) {
  const std::vector<OuterLaunch>& open = open_[inner.thread];
  const auto found = std::ranges::find_if(open, [&inner](const OuterLaunch& outer) {
    return outer.hash == inner.hash && outer.end_ns >= inner.end_ns;
  });
  return found != open.end() ? &*found : nullptr;
}

void ShapeTally::merge(ShapeTally&& later) {
  for (const InnerLaunch& inner : later.undecided_) {
    const OuterLaunch* outer = launch_around(inner);
    if (outer != nullptr && later.shapes.find(outer->key) != nullptr) {
      later.shapes[outer->key].durations.leave_out_of_total(inner.duration_ns);
    }
  }
  shapes.merge(std::move(later.shapes));

  // Only the launches that last into the next part can have more inside them.
  for (auto& [thread, theirs] : later.open_) {
    std::ranges::move(theirs, std::back_inserter(open_[thread]));
  }
  for (auto& [thread, open] : open_) {
    std::erase_if(open, [&](const OuterLaunch& one) { return one.end_ns < later.window_.to_ns; });
  }
  std::erase_if(open_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace kerntap::tool
