// Spreads pieces of work over the cores, and takes their results in a fixed order.
#pragma once

#include <sched.h>

#include <algorithm>
#include <cstddef>
#include <deque>
#include <future>
#include <type_traits>

namespace kerntap::read {

/// Those that this process may run on. A launcher often binds it to a few.
inline size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<size_t>(CPU_COUNT(&cores))
                                                         : 1;
}

/// Calls `work` with each index below `count` on other threads, and `take` with the results in
/// that order on this one. So the outcome does not depend on the cores, and few results are held.
template <typename Work, typename Take>
void in_parallel(size_t count, const Work& work, const Take& take) {
  const size_t cores = usable_cores();
  // A few more than the cores, so that none is idle while the oldest piece of work finishes.
  const size_t width = cores + std::min<size_t>(cores, 8);
  const auto policy =
      count > 1 && cores > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred;
  std::deque<std::future<std::invoke_result_t<Work, size_t>>> begun;
  for (size_t taken = 0; taken < count; ++taken) {
    while (begun.size() < std::min(width, count - taken)) {
      begun.push_back(std::async(policy, std::cref(work), taken + begun.size()));
    }
    take(begun.front().get());
    begun.pop_front();
  }
}

}  // namespace kerntap::read
