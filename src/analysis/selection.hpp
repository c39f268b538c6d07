#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "analysis/filter.hpp"
#include "read/trace.hpp"

namespace kerntap::analysis {

/// The part of a trace that an export takes.
class Selection {
 public:
  /// With `last`, it reads the trace once to find where those begin.
  Selection(read::Trace& trace, Criteria criteria, std::optional<size_t> last);

  [[nodiscard]] read::Trace& trace() const { return trace_; }

  [[nodiscard]] bool admits(const read::Process& process) const { return filter_.admits(process); }

  [[nodiscard]] int64_t begin_ns() const {
    return std::max(criteria_.from_ns.value_or(INT64_MIN), first_.first);
  }

  /// Whether any of that time is within the selection's. Without a duration, it never ends.
  [[nodiscard]] bool overlaps(int64_t time_ns, std::optional<int64_t> duration_ns) const;

  /// A step of the meter in which its processes are read.
  [[nodiscard]] read::Step reading(const char* activity) const;

  struct Visitor {
    std::function<void(const read::Launch&)> on_launch;
    std::function<void(const read::RangeSpan&)> on_range;
    bool wants_contents = false;  ///< See read::Extras.
  };

  /// Visits the process's launches in order of issue, and each range when it is over.
  void read(read::Process& process, const Visitor& visitor);

  [[nodiscard]] uint64_t launches_taken() const { return launches_taken_; }

 private:
  using Place = std::pair<int64_t, uint64_t>;  ///< The time of issue, and the id.

  read::Trace& trace_;
  Criteria criteria_;
  Filter filter_{criteria_};
  Place first_ = {INT64_MIN, 0};
  uint64_t launches_taken_ = 0;
};

}  // namespace kerntap::analysis
