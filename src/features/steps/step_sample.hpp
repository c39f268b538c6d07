// The steady steps that are looked at closely. That takes a second reading, which is bounded: a
// short run has all of its steady steps read, and a long one a few stretches of them.
#pragma once

#include <memory>
#include <vector>

#include "features/steps/timed_events.hpp"
#include "query/selection.hpp"

namespace kerntap::tool {

/// Chooses steady steps from each phase of a few processes, spread evenly over the run.
std::shared_ptr<const Steps> choose_sample(const Steps& steps);

/// Steps of one phase that follow each other, with all that happened in them.
struct StepStretch {
  const read::Process* process = nullptr;
  uint16_t phase = 0;
  uint64_t steps = 0;
  read::Interval issue_times{};
  read::Interval times{};
  std::vector<TimedLaunch> launches;  ///< In order of issue.
  std::vector<uint64_t> tags;         ///< One for each launch.
  std::vector<TimedCall> calls;       ///< In order of their beginnings.
  bool is_cut = false;                ///< Whether it had more than it could keep.
};

/// It takes the launches of a selection whose criteria have the result of `choose_sample`.
class StretchCollector {
 public:
  explicit StretchCollector(const Selection& sample);

  [[nodiscard]] StretchCollector fork(const read::Part& part) const;
  /// A Change uses the tag to say which launches it shortens.
  void add(const read::Launch& launch, uint64_t tag);
  void add(const read::HostCall& call);
  void merge(StretchCollector&& part);

  std::vector<StepStretch> finish();

 private:
  StretchCollector() = default;
  StepStretch* stretch_at(int64_t time_ns);

  const Steps* sample_ = nullptr;
  RecentValues<Origin> origins_;
  bool uses_device_ = false;
  const read::Process* process_ = nullptr;
  std::vector<StepStretch> stretches_;
  size_t first_of_process_ = 0;
};

}  // namespace kerntap::tool
