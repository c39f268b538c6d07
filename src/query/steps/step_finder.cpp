#include "query/steps/step_finder.hpp"

#include <algorithm>

namespace kerntap::tool {
namespace {

size_t most_entries_in(const read::Trace& trace) {
  constexpr size_t kMostInTrace = size_t{1} << 16;
  constexpr size_t kLeastInProcess = 128;
  const auto launches = [](const auto& process) { return !process->catalog().kernels().empty(); };
  const auto processes = static_cast<size_t>(std::ranges::count_if(trace.processes(), launches));
  return std::max(kMostInTrace / std::max<size_t>(processes, 1), kLeastInProcess);
}

}  // namespace

StepFinder::StepFinder(const read::Trace& trace) : StepFinder(most_entries_in(trace)) {}

StepFinder StepFinder::fork(const read::Part& part) const {
  StepFinder fork(most_entries_);
  fork.part_ = part;
  if (part.is_first) {
    fork.search_ = std::make_unique<ProcessStepFinder>(*part.process, most_entries_);
  } else if (const std::scoped_lock lock(spare_->mutex); !spare_->lists.empty()) {
    fork.issues_ = std::move(spare_->lists.back());
    spare_->lists.pop_back();
  } else {
    // A usual part has fewer issues than this, so the list need not be copied as it grows. The
    // system gives memory only to the pages that are written.
    fork.issues_.reserve(2 * ProcessStepFinder::kWindow);
  }
  return fork;
}

void StepFinder::add(const read::Launch& launch) {
  // A file in format 1 is one part of any size, so the first part cannot keep all its issues.
  if (search_ && issues_.size() >= ProcessStepFinder::kWindow / 4 &&
      launch.recorded_ns > issues_.back().last_issue_ns && !issues_.back().is_jitted) {
    search_->take(issues_, passages_);
  }
  maker_.add(launch, issues_);
}

void StepFinder::add(const read::RangeSpan& span) {
  if (span.duration_ns && passages_.size() < ProcessStepFinder::kWindow) {
    if (const RangeRole role = RangeRole::of(span.path->name);
        !role.is_frameworks && !role.is_warm_up) {
      passages_.push_back(
          {span.path, role, span.begin_ns, format::wrapping_add(span.begin_ns, *span.duration_ns)});
    }
  }
}

void StepFinder::end_part() {
  if (search_) {
    search_->take(issues_, passages_);
    search_->take(waits_);
    issues_ = {};
    if (part_.is_last) {
      end_process();
    }
  }
}

void StepFinder::end_process() {
  if (std::optional<ProcessSteps> found = std::exchange(search_, nullptr)->finish()) {
    steps_.processes.push_back(std::move(*found));
  }
}

void StepFinder::merge(StepFinder&& part) {
  if (part.part_.is_first) {
    search_ = std::move(part.search_);
    std::ranges::move(part.steps_.processes, std::back_inserter(steps_.processes));
    return;
  }
  search_->take(part.issues_, part.passages_);
  search_->take(part.waits_);
  if (part.part_.is_last) {
    end_process();
  }
  const std::scoped_lock lock(spare_->mutex);
  spare_->lists.push_back(std::move(part.issues_));
}

}  // namespace kerntap::tool
