// Notices, while a program runs, that a launch may hang. `run --hang-after` then asks for a blame.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <tuple>

#include "read/joins/trace_reader.hpp"

namespace kerntap::tool {

/// Follows a live trace for a stream or thread that has launches in flight, and finishes none. It
/// also notices a process that has stopped calling NCCL, which may be waiting for another rank.
class StallWatch {
 public:
  StallWatch(read::Trace& trace, int64_t patience_ns);

  /// Reads what is new. When it first sees a stall, it returns how much longer the stall must last
  /// to use up the patience. A driver that reports in batches may only be holding outcomes back, so
  /// its stalls are returned early, and most of the patience is left for the closer look.
  std::optional<int64_t> look();

  /// Makes `look` return the present stalls again, once `delay_ns` has passed.
  void retry_after(int64_t delay_ns);

  /// Says that the ranks have been compared. Nothing shows when a call of NCCL stops waiting, so
  /// `look` returns each process's last call only until then.
  void note_ranks_compared();

 private:
  struct StreamActivity {
    uint64_t in_flight = 0;
    int64_t since_ns = 0;
    bool told = false;
    /// The ids of its untimed launches since the last one that is known to have finished.
    std::deque<uint64_t> untimed;
  };

  void add(const read::Launch& launch);
  void add_span(const read::Launch& span);
  void settle_untimed(const read::Process& process);
  [[nodiscard]] bool may_be_idle(const read::Process& process,
                                 const StreamActivity& activity) const;

  read::Trace& trace_;
  read::TraceReader reader_;
  int64_t patience_ns_;
  int64_t quiet_until_ns_ = 0;
  int64_t last_look_ns_ = INT64_MIN;
  std::map<std::tuple<const read::Process*, kerntap_backend, uint64_t>, StreamActivity> busy_;
  std::map<const read::Process*, StreamActivity> last_collectives_;
};

}  // namespace kerntap::tool
