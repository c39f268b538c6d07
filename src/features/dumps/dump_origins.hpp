// Takes from a scan what dumps need to know about the launches that made them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "read/dumps/dump_index.hpp"
#include "read/launch.hpp"
#include "read/part.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// Where a dump was made. That is a launch, a kernel whose launch is unknown, or a process's host
/// code outside its launches. A trace may have millions, so it is kept small.
struct DumpOrigin {
  static constexpr int64_t kNoTime = INT64_MIN;

  const read::Process* process = nullptr;
  const read::Kernel* kernel = nullptr;  ///< Null if there is no launch, or its record was lost.
  uint64_t launch = read::DumpIndex::kUnknown;
  int64_t issued_ns = kNoTime;  ///< Without a launch's record, the time of its first dump.
  int64_t start_ns = kNoTime;

  [[nodiscard]] std::optional<uint64_t> id() const {
    return launch != read::DumpIndex::kUnknown ? std::optional(launch) : std::nullopt;
  }
};

/// Searches origins that are sorted by their launches. Returns null if the launch has none.
DumpOrigin* find_origin(std::span<DumpOrigin> origins, uint64_t launch);

/// The indexes of the dumps already say which launches have any, so the collector starts with an
/// origin for each. A launch is in only one part, so the forks can fill those in where they lie.
class DumpOriginCollector {
 public:
  explicit DumpOriginCollector(const read::Trace& trace);
  DumpOriginCollector(DumpOriginCollector&&) = default;
  DumpOriginCollector& operator=(DumpOriginCollector&&) = default;
  ~DumpOriginCollector() = default;

  [[nodiscard]] DumpOriginCollector fork(const read::Part& /*part*/) const {
    return DumpOriginCollector(origins_);
  }
  void add(const read::Launch& launch) {
    if (!origins_.empty()) {
      fill_in(launch);
    }
  }
  void merge(DumpOriginCollector&& /*later*/) {}

  /// Sorted by their launches. Those that the scan did not meet have no kernel and no times.
  [[nodiscard]] std::vector<DumpOrigin> finish() && { return std::move(owned_); }

 private:
  explicit DumpOriginCollector(std::span<DumpOrigin> origins) : origins_(origins) {}

  void fill_in(const read::Launch& launch);

  std::vector<DumpOrigin> owned_;  ///< Empty in a fork.
  std::span<DumpOrigin> origins_;
};

}  // namespace kerntap::tool
