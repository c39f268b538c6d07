#include "query/steps/host_waits.hpp"

#include <algorithm>
#include <utility>

#include "query/steps/issue.hpp"

namespace kerntap::tool {
namespace {

/// Moves the ends of the first `count` steps, and with them the beginnings of those that follow.
void delay(std::span<Step> steps, size_t count, int64_t waited_ns) {
  double launches = 0;
  for (const Step& step : steps.first(count)) {
    launches += static_cast<double>(step.launches);
  }
  double passed = 0;
  for (size_t index = 0; index < count; ++index) {
    Step& step = steps[index];
    passed += static_cast<double>(step.launches);
    step.end_ns += static_cast<int64_t>(static_cast<double>(waited_ns) * passed / launches);
    if (index + 1 < steps.size()) {
      steps[index + 1].begin_ns = std::max(steps[index + 1].begin_ns, step.end_ns);
    }
  }
}

}  // namespace

void HostWaits::add(const read::HostCall& call) {
  const read::Launch& span = call.span;
  const kerntap_kind kind = span.kernel().kind;
  if ((kind == KERNTAP_KIND_WAIT || kind == KERNTAP_KIND_BLOCKING_COPY) && span.duration_ns &&
      span.process->has_untimed_launches()) {
    add({sane(span.recorded_ns), sane(sane(span.recorded_ns) + sane(*span.duration_ns))});
  }
}

/// Past a limit, the shorter waits go. Their time then stays with the step that follows them.
void HostWaits::add(read::Interval wait) {
  constexpr size_t kMostKept = size_t{1} << 16;
  if (waits_.size() == 2 * kMostKept) {
    std::ranges::nth_element(waits_, waits_.begin() + kMostKept, {},
                             [](read::Interval one) { return one.start_ns - one.end_ns; });
    waits_.resize(kMostKept);
  }
  waits_.push_back(wait);
}

void HostWaits::merge(const HostWaits& later) {
  for (const read::Interval wait : later.waits_) {
    add(wait);
  }
}

void HostWaits::spread_over(std::span<Step> steps, bool lacks_start) {
  std::ranges::sort(waits_, {}, &read::Interval::end_ns);
  for (const read::Interval wait : waits_) {
    const auto is_later = [wait](const Step& step) { return step.end_ns >= wait.end_ns; };
    const std::span awaited(steps.begin(), std::ranges::find_if(steps, is_later));
    if (!std::exchange(lacks_start, false) && !awaited.empty() &&
        std::ranges::all_of(awaited, &Step::is_untimed)) {
      delay(steps, awaited.size(), wait.end_ns - std::max(wait.start_ns, awaited.back().end_ns));
    }
    steps = steps.subspan(awaited.size());
  }
}

}  // namespace kerntap::tool
