#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "features/findings/finding.hpp"
#include "features/report/clocks.hpp"
#include "features/report/imbalance.hpp"
#include "features/report/short_gaps.hpp"
#include "query/busy_time.hpp"
#include "query/counted_calls.hpp"
#include "query/loss.hpp"
#include "query/ranges.hpp"
#include "query/shapes.hpp"
#include "query/tally.hpp"
#include "read/trace.hpp"
#include "read/vocabulary.hpp"

namespace kerntap::tool {

/// The rows that a report is asked for. It always has those of the kernels.
enum class View : uint8_t {
  kKernel,
  kShape,
  kRange,
  kGroup,
  kProcess,
  kPage,  ///< Ranges, groups and processes. A page has its shapes from the kernels' profiles.
};

/// All launches of one kernel.
struct KernelSummary : CallSums {
  const read::Kernel* kernel = nullptr;
};

/// One shape of a kernel or, for the members of a work, of that work.
struct ShapeSummary : CallSums {
  const read::Kernel* definition = nullptr;
  kerntap_backend backend{};
  Shape shape;
};

struct GroupSummary : LaunchSums {
  const std::string* name = nullptr;  ///< Null for the kernels in no group.
};

struct TransferSummary {
  kerntap_backend backend{};
  kerntap_kind kind{};
  std::optional<std::string_view> direction;
  Calls calls;
  std::optional<uint64_t> bytes;  ///< Of those that did not fail.
  std::optional<int64_t> total_ns;
  Rate rate;

  void add(const TransferSummary& other);
};

/// One device of one host, whichever processes used it. Transfers count as busy time.
struct DeviceSummary {
  const read::Device* device = nullptr;
  std::string_view host;
  uint64_t launches = 0;
  int64_t launches_ns = 0;           ///< It exceeds the busy time if streams ran side by side.
  int64_t transfers_ns = 0;          ///< The part of `launches_ns` that transfers took.
  int64_t exposed_transfers_ns = 0;  ///< How long transfers ran while no kernel did.
  std::optional<BusyTime::Totals> time;
  ShortGaps short_gaps;
  std::optional<uint64_t> peak_bytes;  ///< The most that any one process had allocated on it.

  /// Adds the sums of another process. `time` and `exposed_transfers_ns` are set at the end.
  void add(const DeviceSummary& other);
};

/// Where the time went. It points into its trace.
struct Summary {
  const read::Trace* trace = nullptr;
  Calls calls;
  uint64_t untimed = 0;  ///< Launches that finished, but whose time is in no total.
  View view = View::kKernel;
  std::optional<double> flops;           ///< Those that ranges state included.
  bool lacks_flops = false;              ///< Whether a kernel ran whose flops are not among those.
  std::optional<double> flops_coverage;  ///< The share of the kernel time that `flops` covers.
  std::vector<KernelSummary> kernels;    ///< The most time first, as are shapes and groups.
  std::vector<ShapeSummary> shapes;
  std::vector<RangeSummary> ranges;
  std::vector<GroupSummary> groups;
  std::vector<TransferSummary> transfers;
  std::vector<DeviceSummary> devices;
  std::vector<ProcessSummary> processes;
  CountedCalls counted;
  Imbalance imbalance;
  Clocks clocks;
  std::vector<Finding> findings;
  Loss loss;
};

/// It reads the processes' files in parallel.
Summary summarize(read::Trace& trace, View view = View::kKernel);

}  // namespace kerntap::tool
