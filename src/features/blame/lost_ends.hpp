// A launch with no end in the trace was either still running, or it ended and the recorder could
// not write that down. The format has no record that tells the two apart, because a recorder that
// has no room cannot write one. This file works it out from what a loss leaves behind: the counters
// in the header, full chunks, damage, and the note of a tap that gave way.
#pragma once

#include <cstdint>
#include <set>

#include "read/process.hpp"

namespace kerntap::tool {

/// Whether the process's file stopped growing, and launches or their ends were lost for it.
bool has_stopped_recording(const read::Process& process);

/// Says where in one process the absence of an end proves nothing.
class LostEnds {
 public:
  /// Damage comes to light while launches are read, so make this afterwards. `known_losses` counts
  /// the launches that have no end in the trace, and yet are known to be over.
  LostEnds(const read::Process& process, uint64_t known_losses);

  /// Whether a mark or BLAS call that is open on this thread may have ended unrecorded.
  [[nodiscard]] bool on_thread(uint64_t tid) const {
    return is_damaged_ || full_threads_.contains(tid);
  }

  /// The same for a launch in a stream or queue. Any thread may write the end of such a launch, so
  /// the answer holds for a whole back end.
  [[nodiscard]] bool in_queues(kerntap_backend backend) const {
    return is_damaged_ || lacks_outcomes_ || gave_way_.contains(backend);
  }

 private:
  bool is_damaged_;
  bool lacks_outcomes_;
  std::set<uint64_t> full_threads_;
  std::set<kerntap_backend> gave_way_;
};

}  // namespace kerntap::tool
