// Takes one side of a comparison from a scan.
//
// Kernels, shapes and ranges each go into a bounded group-by. A kernel has a row of its own beside
// those of its shapes, so its totals stay exact when it has too many shapes to keep.
#pragma once

#include <optional>
#include <string>

#include "features/diff/trace_runs.hpp"
#include "features/diff/wall_time.hpp"
#include "query/filter.hpp"
#include "query/group_by.hpp"
#include "query/ranges.hpp"
#include "read/part.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// How many kernels, how many shapes and how many ranges are kept of one trace.
inline constexpr size_t kMostDiffRows = 16'384;

/// Which of a trace's launches are compared.
struct DiffScope {
  Criteria criteria;           ///< Its times count from the start of each run.
  std::optional<size_t> last;  ///< So many of each run.
  size_t most_rows = kMostDiffRows;

  [[nodiscard]] bool is_everything() const { return criteria == Criteria() && !last; }
  [[nodiscard]] bool is_window() const { return criteria.from_ns || criteria.to_ns; }
  [[nodiscard]] WallClock wall_clock() const;
};

/// The calls of one shape, while they are being collected.
struct ShapeRuns : CallRuns {
  uint64_t shape_hash = 0;
  std::vector<uint64_t> known_setups;  ///< The fingerprints of those among its circumstances.
};

class RunCollector {
 public:
  RunCollector(const read::Trace& trace, const DiffScope& scope);

  /// How many of the trace's runs it takes.
  [[nodiscard]] size_t runs() const { return runs_; }

  /// From now on, it ignores the launches of other runs.
  void take_only_run(size_t run) { only_run_ = run; }

  [[nodiscard]] RunCollector fork(const read::Part& part) const;
  void add(const read::Launch& launch);
  void add(const read::RangeSpan& span);
  void end_part();
  void merge(RunCollector&& later);

  [[nodiscard]] TraceRuns finish() &&;

 private:
  /// These two are the usual dimensions, with a token that spares most launches making the key.
  struct CallKey : ByKernel {
    static CallKey of(const read::Launch& launch) { return {of_call(launch)}; }
    static const void* token(const read::Launch& launch);
  };
  struct ShapeKey : ByShape {
    static ShapeKey of(const read::Launch& launch) { return {ByShape::of(launch)}; }
    static const void* token(const read::Launch& launch) { return CallKey::token(launch); }
  };
  struct PathKey {
    std::string path;

    [[nodiscard]] size_t hash() const { return hash_of(path); }
    bool operator==(const PathKey&) const = default;
  };

  RunCollector(const read::Trace& trace, const DiffScope& scope, size_t runs);

  void add_kernel(const read::Launch& launch);
  void add_call(CallRuns& row, const read::Launch& launch, uint64_t shape_hash) const;
  void finish_kernels(TraceRuns& all);
  void finish_wall_times(TraceRuns& all);

  const read::Trace& trace_;
  const DiffScope& scope_;
  size_t runs_;
  std::optional<size_t> only_run_;
  WallTimes wall_;

  // Only a fork has these.
  size_t run_ = 0;
  std::optional<PartTime> part_time_;  ///< Nothing if the part is of a run that is not taken.
  RangeTally kernels_in_ranges_;
  RangeTally transfers_in_ranges_;

  GroupBy<CallKey, CallRuns> kernels_;
  GroupBy<ShapeKey, ShapeRuns> shapes_;
  GroupBy<PathKey, ScopeRuns> ranges_;
  bool has_too_many_ranges_ = false;
  RunTimes transfers_;
  uint64_t launches_ = 0;
  uint64_t untimed_ = 0;
};

/// Reads each selected launch once.
TraceRuns runs_of(read::Trace& trace, const DiffScope& scope);

}  // namespace kerntap::tool
