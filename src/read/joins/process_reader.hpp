// The last stage of reading one process: it adds up each work's members, and takes out the time
// in which the launches of a stream overlap.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "read/joins/outcome_join.hpp"
#include "read/joins/stream_overlap.hpp"
#include "read/joins/waiting.hpp"
#include "read/launch.hpp"
#include "read/process.hpp"
#include "read/trace.hpp"

namespace kerntap::read {

/// One process's launches, in order of issue. The members of a work wait here until all have
/// ended, when it is known which one carries its flops. Past kMaxWaiting, only the longest so far
/// goes on waiting, and comes late. A source for Merge.
class ProcessReader {
 public:
  static constexpr size_t kMaxWaiting = 4096;

  /// A part that is less than its process needs InFlight::kReport.
  ProcessReader(const Part& part, InFlight in_flight, Extras extras = {});

  /// Goes on to what the process's last update found. `now_ns` is when that was.
  void resume(int64_t now_ns);

  /// From now on, hands out launches in flight as unknown.
  void stop_waiting() { waiting_.rule = InFlight::kReport; }

  bool advance();
  [[nodiscard]] int64_t key() const { return current_->recorded_ns; }
  [[nodiscard]] const Launch& launch() const { return *current_; }

 private:
  bool take(const Launch& launch);
  bool release_front();
  bool recall_set_aside(bool all);

  Waiting waiting_;
  bool pools_;  ///< Launches that are announced are for people, who would rather not wait.
  OutcomeJoin join_;
  StreamOverlap overlap_;
  std::deque<Launch> queue_;
  std::vector<Launch> set_aside_;
  size_t until_recall_ = kMaxWaiting;
  Launch released_;
  const Launch* current_ = &released_;
};

}  // namespace kerntap::read
