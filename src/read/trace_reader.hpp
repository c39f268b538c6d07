#pragma once

#include "read/launch.hpp"
#include "read/merge.hpp"
#include "read/process_reader.hpp"
#include "read/trace.hpp"

namespace kerntap::read {

/// The launches of all processes, in order of issue.
class TraceReader {
 public:
  explicit TraceReader(Trace& trace, InFlight in_flight = InFlight::kReport,
                       Extras extras = {.contents = true});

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
  Merge<ProcessReader> processes_;
};

}  // namespace kerntap::read
