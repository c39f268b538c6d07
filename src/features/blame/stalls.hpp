#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>

#include "read/trace_reader.hpp"

namespace kerntap::tool {

/// Follows a live trace for a stream or thread that has launches in flight, and finishes none.
class StallWatch {
 public:
  StallWatch(read::Trace& trace, int64_t patience_ns)
      : trace_(trace), reader_(trace, read::InFlight::kAnnounce, {}), patience_ns_(patience_ns) {}

  /// Reads what is new. Once for each stall, it returns how much longer that has to be seen to last
  /// to use up the patience. CUPTI can hold outcomes back, so a stall on CUDA comes early.
  std::optional<int64_t> look();

  /// Returns the present stalls again, from `delay_ns` on.
  void retry_after(int64_t delay_ns);

 private:
  struct Activity {
    uint64_t in_flight = 0;
    int64_t since_ns = 0;
    bool told = false;
  };

  void add(const read::Launch& launch);

  read::Trace& trace_;
  read::TraceReader reader_;
  int64_t patience_ns_;
  int64_t quiet_until_ns_ = 0;
  std::map<std::tuple<const read::Process*, kerntap_backend, uint64_t>, Activity> busy_;
};

}  // namespace kerntap::tool
