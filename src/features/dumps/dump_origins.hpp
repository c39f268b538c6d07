// Takes from a scan what dumps need to know about the launches that made them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "read/dumps/dump_index.hpp"
#include "read/launch.hpp"
#include "read/part.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// Where a dump was made. That is a launch, a kernel whose launch is unknown, or a process's host
/// code outside its launches. A trace may have millions, so it is kept small.
struct DumpOrigin {
  static constexpr int64_t kNotStarted = INT64_MIN;

  const read::Process* process = nullptr;
  const read::Kernel* kernel = nullptr;  ///< Null if there is no launch, or its record was lost.
  uint64_t launch = read::DumpIndex::kUnknown;
  int64_t issued_ns = 0;
  int64_t start_ns = kNotStarted;

  [[nodiscard]] std::optional<uint64_t> id() const {
    return launch != read::DumpIndex::kUnknown ? std::optional(launch) : std::nullopt;
  }
};

class DumpOriginCollector {
 public:
  explicit DumpOriginCollector(const read::Trace& trace) {
    // An index is built when it is first asked for, which the scan's threads must not do.
    for (const auto& process : trace.processes()) {
      static_cast<void>(process->dumps());
    }
  }

  [[nodiscard]] static DumpOriginCollector fork(const read::Part& part) {
    return DumpOriginCollector(part.process->dumps());
  }

  void add(const read::Launch& launch) {
    if (has_dumps_ && index_->records_of(launch.id) > 0) {
      origins_.push_back({launch.process, &launch.kernel(), launch.id, launch.recorded_ns,
                          launch.start_ns.value_or(DumpOrigin::kNotStarted)});
    }
  }

  void merge(DumpOriginCollector&& later) {
    origins_.insert(origins_.end(), later.origins_.begin(), later.origins_.end());
  }

  [[nodiscard]] std::vector<DumpOrigin> finish() && { return std::move(origins_); }

 private:
  explicit DumpOriginCollector(const read::DumpIndex& index)
      : index_(&index), has_dumps_(!index.labels().empty()) {}

  const read::DumpIndex* index_ = nullptr;
  bool has_dumps_ = false;
  std::vector<DumpOrigin> origins_;
};

}  // namespace kerntap::tool
