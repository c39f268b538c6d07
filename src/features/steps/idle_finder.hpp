// The collector that gives every gap on a device a cause and a line.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "features/steps/gap_sweep.hpp"
#include "features/steps/idle_tally.hpp"
#include "query/selection.hpp"

namespace kerntap::tool {

/// One whole gap. Its culprit is that of its largest part.
struct LabelledGap : GapPiece {
  const read::Process* process = nullptr;
  const read::Device* device = nullptr;  ///< It is null for the CPU.
};

/// The idle time of one entry of a process's steps.
struct StepIdleTime {
  int64_t total_ns = 0;
  GapPiece longest;
};

struct IdleTimes {
  std::vector<IdleRow> rows;
  std::vector<LabelledGap> gaps;  ///< The longest, in no order.
  std::unordered_map<const Step*, StepIdleTime> steps;
};

struct IdleWishes {
  size_t most_gaps = 0;
  const Steps* steps = nullptr;  ///< If it is not null, each step gets its idle time.
};

class IdleFinder {
 public:
  /// The selection must outlive it. It must have all the launches of the times that it covers.
  explicit IdleFinder(const Selection& selection, IdleWishes wishes = {})
      : IdleFinder(selection.criteria().steps.get(), wishes) {}

  [[nodiscard]] IdleFinder fork(const read::Part& part) const;
  void add(const read::Launch& launch);
  void add(const read::HostCall& call);
  void end_part();
  void merge(IdleFinder&& part);

  IdleTimes finish();

 private:
  IdleFinder(const Steps* selected, IdleWishes wishes) : selected_(selected), wishes_(wishes) {}

  GapSweep::Listener listener();
  void note_gap(std::span<const GapPiece> pieces, const TimedLaunch& next);
  void keep_longest_gaps();
  void enter_step(int64_t issue_ns);

  const Steps* selected_;  ///< If it is not null, the time between its steady steps is left out.
  IdleWishes wishes_;
  RecentValues<Origin> origins_;
  IdleTally tally_;
  IdleTimes found_;
  int64_t least_gap_ns_ = 0;

  const read::Process* process_ = nullptr;
  bool uses_device_ = false;
  const Step* step_ = nullptr;
  std::optional<GapSweep> sweep_;
};

}  // namespace kerntap::tool
