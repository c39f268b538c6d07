// All that a report says about the selected launches. It points into their trace.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "features/collectives/collectives.hpp"
#include "features/findings/findings.hpp"
#include "features/log/log.hpp"
#include "features/report/clocks.hpp"
#include "features/report/device_times.hpp"
#include "features/report/imbalance.hpp"
#include "features/report/origin_summary.hpp"
#include "features/steps/steps.hpp"
#include "query/counted_calls.hpp"
#include "query/dimensions.hpp"
#include "query/loss.hpp"
#include "query/selection.hpp"
#include "query/sums/ranges.hpp"
#include "query/sums/tally.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// The rows that a report is asked for. It always has those of the kernels.
enum class View : uint8_t {
  kKernel,
  kShape,
  kRange,
  kGroup,
  kProcess,
  kLine,
  kInnerLine,
  kOperator,
  kStep,
  kIdle,
  kPage,  ///< All but the shapes, which a page has from the kernels' profiles.
};

/// The facet that a view's rows go by, if they go by one.
inline std::optional<Facet> facet_of(View view) {
  switch (view) {
    case View::kLine:
      return Facet::kLine;
    case View::kInnerLine:
      return Facet::kInnerLine;
    case View::kOperator:
      return Facet::kOperator;
    default:
      return std::nullopt;
  }
}

/// How far filters have narrowed a report. Each step may include the filters of those before it.
enum class Narrowing : uint8_t {
  kNone,
  kToProcesses,
  kToTimes,
  kToRanges,
  kToLaunches,  ///< By what they are or come from, which says nothing of their ranges.
};

/// All launches of one kernel.
struct KernelSummary : CallSums {
  const read::Kernel* kernel = nullptr;
  MainOrigin main;
};

/// One shape of a kernel or, for the members of a work, of that work.
struct ShapeSummary : CallSums {
  const read::Kernel* definition = nullptr;
  kerntap_backend backend{};
  Shape shape;
  MainOrigin main;
};

struct GroupSummary : LaunchSums {
  std::optional<std::string_view> name;  ///< Nothing for the kernels in no group.
};

/// What remains of the rows that did not fit into a table; see query/group_by.hpp.
struct LeftOutRows {
  std::string_view table;  ///< Its key, such as "shapes".
  uint64_t launches = 0;
  std::optional<int64_t> self_ns;
  std::optional<double> share;
  /// Only for ranges: the passages that no row counts. Those of inner ranges are among them,
  /// although their launches still count in the rows of the ranges around them.
  std::optional<uint64_t> calls;
};

/// The counts of all the launches of a run in light mode. See whole_run.hpp.
struct WholeRun {
  Facet facet = Facet::kKernel;  ///< What its rows go by.
  uint64_t launches = 0;
  uint64_t kernels = 0;
  std::vector<FacetRow> rows;  ///< The most launches first. A share is of the launches.
};

struct Summary {
  const read::Trace* trace = nullptr;
  View view = View::kKernel;
  Narrowing narrowing = Narrowing::kNone;
  bool is_steady = false;  ///< Whether it is narrowed to the steady steps.
  Calls calls;
  uint64_t untimed = 0;                  ///< Launches that finished, but whose time is in no total.
  std::optional<int64_t> kernel_ns;      ///< The own time of all kernels.
  std::optional<double> flops;           ///< With those that ranges state.
  bool lacks_flops = false;              ///< Whether a kernel ran whose flops are not among those.
  std::optional<double> flops_coverage;  ///< The share of the kernel time that `flops` covers.
  std::vector<KernelSummary> kernels;    ///< The most time first, as are shapes and groups.
  std::vector<ShapeSummary> shapes;
  std::vector<RangeSummary> ranges;
  std::vector<GroupSummary> groups;
  OriginSummary origins;
  std::vector<LeftOutRows> left_out;
  std::vector<TransferSummary> transfers;
  CollectiveSummary collectives;
  std::vector<DeviceSummary> devices;
  std::vector<ProcessSummary> processes;
  std::vector<ProcessBuild> builds;
  /// Counted calls have no times or ranges, so only a report of whole processes has them.
  CountedCalls counted;
  bool omits_counted_calls = false;
  Imbalance imbalance;
  Clocks clocks;
  /// Launches that were not selected may fill the gaps, so a report that is narrowed to ranges or
  /// to some launches has neither of these.
  std::optional<StepSummary> steps;
  IdleTimes idle;
  std::vector<Finding> findings;
  Loss loss;
  std::optional<WholeRun> whole_run;

  [[nodiscard]] bool is_by_process() const { return view == View::kProcess || view == View::kPage; }
};

/// These scan the trace with a Summarizer.
Summary summarize(const Selection& selection, View view = View::kKernel);
Summary summarize(read::Trace& trace, View view = View::kKernel);

}  // namespace kerntap::tool
