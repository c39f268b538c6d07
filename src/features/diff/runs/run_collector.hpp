// Takes one side of a comparison from a scan.
//
// Kernels, shapes and ranges each go into a bounded group-by. A kernel has a row of its own beside
// those of its shapes, so its totals stay exact when it has too many shapes to keep.
#pragma once

#include <optional>
#include <string>

#include "features/diff/runs/trace_runs.hpp"
#include "features/diff/runs/wall_time.hpp"
#include "query/group_by.hpp"
#include "query/sums/ranges.hpp"

namespace kerntap::tool {

/// The calls of one shape, while they are being collected.
struct ShapeRuns : CallRuns {
  uint64_t shape_hash = 0;
  uint64_t key_hash = 0;               ///< Of the kernel and the shape together.
  std::vector<uint64_t> known_setups;  ///< The fingerprints of the setups in its circumstances.
};

class RunCollector {
 public:
  RunCollector(const read::Trace& trace, const DiffScope& scope);

  /// How many of the trace's runs it takes.
  [[nodiscard]] size_t runs() const { return all_.runs; }

  /// From now on, it ignores the launches of other runs.
  void take_only_run(size_t run) { only_run_ = run; }

  /// It will be given only the launches of steps, which know their own wall time.
  void take_only_steps() { times_runs_ = wall_.clock() != WallClock::kProgram; }

  [[nodiscard]] RunCollector fork(const read::Part& part) const;
  void add(const read::Launch& launch);
  void add(const read::RangeSpan& span);
  void end_part();
  void merge(RunCollector&& later);

  [[nodiscard]] TraceRuns finish() &&;

 private:
  /// These two are the usual dimensions. With their token, most launches need not build a key.
  struct CallKey : ByKernel {
    static CallKey of(const read::Launch& launch) { return {of_call(launch)}; }
    static const void* token(const read::Launch& launch);
  };
  struct ShapeKey : ByShape {
    static ShapeKey of(const read::Launch& launch) { return {ByShape::of(launch)}; }
    static const void* token(const read::Launch& launch) { return CallKey::token(launch); }
  };
  RunCollector(TraceRuns empty, bool with_origins)
      : all_(std::move(empty)), has_origins_(with_origins) {}

  void add_kernel(const read::Launch& launch);
  void add_call(CallRuns& row, const read::Launch& launch, uint64_t shape_hash) const;
  void finish_kernels(const Origins& origins);
  void finish_operators(const Origins& origins);

  TraceRuns all_;  ///< The group-bys' rows move into it at the end.
  bool has_origins_;
  OriginTally origins_{has_origins_};  ///< Of all launches.
  OriginTally shape_origins_{has_origins_};
  GroupBy<ByFacet<Facet::kOperator>, ScopeRuns> ops_{all_.scope.most_rows};
  GroupBy<CallKey, CallRuns> kernels_{all_.scope.most_rows};
  GroupBy<ShapeKey, ShapeRuns> shapes_{all_.scope.most_rows};
  WallTimer wall_{all_.scope.wall_clock()};
  uint64_t untimed_ = 0;
  std::optional<size_t> only_run_;
  bool times_runs_ = true;

  // Only a fork uses these.
  size_t run_ = 0;
  bool is_taken_ = false;  ///< Whether the part belongs to a run that is compared.
  RangeTally in_ranges_;
};

/// Takes whole runs. It reads each selected launch once.
TraceRuns runs_of(read::Trace& trace, const DiffScope& scope);

}  // namespace kerntap::tool
