// The launches that a command was asked about, and where in the trace's files they lie.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "query/filter.hpp"
#include "query/steps/steps.hpp"
#include "read/host_call.hpp"
#include "read/joins/process_reader.hpp"
#include "read/parts/part.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// A trace that `kerntap time` has saved is a copy of a job's whole file. For such a trace, this
/// narrows the criteria to the launches that were timed on request.
Criteria with_excerpt(const read::Trace& trace, Criteria criteria);

/// Gives criteria that ask for the steady state the trace's steps, which takes a scan. It throws
/// read::TraceError if the trace has none.
Criteria with_steps(read::Trace& trace, Criteria criteria);

class Selection {
 public:
  /// With `last`, only that many of the latest launches that meet the criteria are selected.
  explicit Selection(read::Trace& trace, Criteria criteria = {}, std::optional<size_t> last = {});

  [[nodiscard]] read::Trace& trace() const { return trace_; }
  [[nodiscard]] const Criteria& criteria() const { return criteria_; }

  /// Whether it was given no criteria and no count, and so selects every launch.
  [[nodiscard]] bool is_everything() const { return criteria_ == Criteria() && !last_; }

  [[nodiscard]] bool has_last() const { return last_.has_value(); }
  [[nodiscard]] bool admits(const read::Process& process) const { return filter_.admits(process); }

  /// The earliest time that it takes.
  [[nodiscard]] int64_t begin_ns() const {
    return std::max(
        {criteria_.from_ns.value_or(INT64_MIN), trace_begin_ns(), steady_from_ns_, first().first});
  }
  /// The same if there are no criteria.
  [[nodiscard]] int64_t trace_begin_ns() const {
    return criteria_.excerpt ? criteria_.excerpt->start_ns : INT64_MIN;
  }
  /// The steps of the admitted processes, whatever the other criteria are. Finding them takes a
  /// scan.
  [[nodiscard]] const Steps& steps() const;

  /// Whether any of that time is within the selection's. Without a duration, it never ends.
  [[nodiscard]] bool overlaps(int64_t time_ns, std::optional<int64_t> duration_ns) const;

  /// The times within which all the selected launches of a process were issued.
  [[nodiscard]] read::Window window(const read::Process& process) const;

  /// The parts that may hold selected launches, process by process. The second function gives one
  /// part for each process. Every admitted process has at least one part.
  [[nodiscard]] std::vector<read::Part> parts() const;
  [[nodiscard]] std::vector<read::Part> whole_processes() const;

  /// Starts a step of the progress meter in which those parts are read.
  [[nodiscard]] read::Step reading(const char* activity) const;

  struct Visitor {
    std::function<void(const read::Launch&)> on_launch;
    std::function<void(const read::RangeSpan&)> on_range;
    bool wants_contents = false;  ///< See read::Extras.
    /// It is told of the host's calls that begin in the selection's times, whatever their names.
    std::function<void(const read::HostCall&)> on_host_call = nullptr;
  };

  /// Visits a part's selected launches in order of issue, and each range when it is over. Several
  /// threads may read different parts at once.
  void read(const read::Part& part, const Visitor& visitor) const;

  /// How many launches `read` has visited so far.
  [[nodiscard]] uint64_t launches_taken() const { return launches_taken_; }

 private:
  using Place = std::pair<int64_t, uint64_t>;  ///< The time of issue, and the id.

  /// The place of the first selected launch, if there are more than `last`.
  [[nodiscard]] Place first() const;
  [[nodiscard]] std::vector<Place> latest_of(read::Process& process, size_t count) const;
  [[nodiscard]] read::Window window_of_criteria(const read::Process& process) const;

  read::Trace& trace_;
  Criteria criteria_;
  Filter filter_{criteria_};
  std::optional<size_t> last_;
  int64_t steady_from_ns_ = INT64_MIN;

  // These are worked out when they are first needed.
  mutable std::mutex windows_mutex_;
  mutable std::map<const read::Process*, read::Window> windows_;
  mutable std::once_flag has_steps_;
  mutable std::shared_ptr<const Steps> steps_;
  mutable std::once_flag has_first_;
  mutable Place first_ = {INT64_MIN, 0};

  mutable std::atomic<uint64_t> launches_taken_ = 0;
};

}  // namespace kerntap::tool
