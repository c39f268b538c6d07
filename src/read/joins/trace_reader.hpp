// Reads all processes at once, for the commands that list launches in order or follow a live trace.
// The commands that add launches up use query/scan.hpp instead.
#pragma once

#include "read/joins/process_reader.hpp"
#include "read/launch.hpp"
#include "read/parts/part.hpp"
#include "read/support/merge.hpp"
#include "read/trace.hpp"

namespace kerntap::read {

/// The launches of all processes, in order of issue.
class TraceReader {
 public:
  /// Says which of a process's launches are wanted. The reader may hand out others too.
  using WindowOf = std::function<Window(const Process&)>;

  explicit TraceReader(Trace& trace, InFlight in_flight = InFlight::kReport,
                       Extras extras = {.contents = true}, WindowOf window_of = {});

  /// The next launch, which lasts until the next call; or null if there is none for now.
  const Launch* next();

  /// Looks for what has been written since.
  void update();

  /// The same, and from now on hands out launches in flight as unknown.
  void update_for_last_time();

 private:
  void resume();

  Trace& trace_;
  InFlight in_flight_;
  Extras extras_;
  WindowOf window_of_;
  Merge<ProcessReader> processes_;
};

}  // namespace kerntap::read
