// Notices, while a program runs, that a launch may hang. `run --hang-after` then asks for a blame.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>

#include "read/joins/trace_reader.hpp"

namespace kerntap::tool {

/// Follows a live trace for a stream or thread that has launches in flight, and finishes none.
class StallWatch {
 public:
  StallWatch(read::Trace& trace, int64_t patience_ns)
      : trace_(trace), reader_(trace, read::InFlight::kAnnounce, {}), patience_ns_(patience_ns) {}

  /// Reads what is new. When it first sees a stall, it returns how much longer the stall must last
  /// to use up the patience. A driver that reports in batches may only be holding outcomes back, so
  /// its stalls are returned early, and most of the patience is left for the closer look.
  std::optional<int64_t> look();

  /// Makes `look` return the present stalls again, once `delay_ns` has passed.
  void retry_after(int64_t delay_ns);

 private:
  struct StreamActivity {
    uint64_t in_flight = 0;
    int64_t since_ns = 0;
    bool told = false;
  };

  void add(const read::Launch& launch);

  read::Trace& trace_;
  read::TraceReader reader_;
  int64_t patience_ns_;
  int64_t quiet_until_ns_ = 0;
  std::map<std::tuple<const read::Process*, kerntap_backend, uint64_t>, StreamActivity> busy_;
};

}  // namespace kerntap::tool
