// One side of a comparison: the times of each kernel, each range and the whole, in each run.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "features/diff/runs/circumstances.hpp"
#include "query/dimensions.hpp"
#include "query/filter.hpp"
#include "query/grouped_ranges.hpp"
#include "query/sums/durations.hpp"
#include "query/sums/origins.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// A time in one run.
struct RunTime {
  double measured_ns = 0;
  /// An estimate of what it would have been if no other program had slowed the host's kernels.
  double undisturbed_ns = 0;

  RunTime& operator+=(const RunTime& other) {
    measured_ns += other.measured_ns;
    undisturbed_ns += other.undisturbed_ns;
    return *this;
  }
};

/// A time for each run, by its number. A run that is missing took no time.
using RunTimes = std::map<size_t, RunTime>;

void add_to_run(RunTimes& times, size_t run, std::optional<int64_t> time_ns);
void add_times(RunTimes& times, const RunTimes& more);

/// The measured time of all runs together.
double sum_of(const RunTimes& times);

/// Whether two amounts are both above zero, and differ by at most that factor.
inline bool are_within(double factor, double first, double second) {
  return first > 0 && first <= factor * second && second <= factor * first;
}

/// The calls of a kernel or a work, in one shape or in all.
struct CallRuns {
  uint64_t launches = 0;
  /// A library call that launches several kernels, such as one of cuBLAS, counts as one call.
  uint64_t calls = 0;
  std::map<size_t, Durations> durations;  ///< Of the calls that were timed, by run.
  RunTimes total;  ///< The launches' own time, so that those of all kernels add up.
  /// The sum of the hashes of the calls' shapes. It shows whether two traces did the same work,
  /// even if they have too many shapes to keep.
  uint64_t shape_digest = 0;
  bool is_on_host = false;
  bool is_product = false;  ///< Whether it multiplies an m by k matrix with a k by n one.
  Circumstances circumstances;
  Origins origins;  ///< Of all runs. The collector sets them at the end.

  void add(CallRuns&& other);
  [[nodiscard]] double weight() const { return sum_of(total) + static_cast<double>(launches); }

  /// The threads of one call, or 0 if it has no geometry.
  [[nodiscard]] double threads() const;

  /// The time of a typical call in a run that has some. It reorders the durations.
  double usual_ns(size_t run);

  /// Sets the undisturbed times, as if each call on the host had taken its usual time.
  void discount_disturbance();
};

struct KernelRuns {
  ByKernel call;
  CallRuns all;                                    ///< Its circumstances are the first launch's.
  std::vector<std::pair<Shape, CallRuns>> shapes;  ///< Sorted by shape.
  /// If not, some shapes are missing, and the others may lack some of their calls.
  bool has_all_shapes = true;
};

/// The times of the whole program, or of all passages through one path of ranges.
struct ScopeRuns {
  RunTimes kernels;
  RunTimes transfers;
  RunTimes wall;

  void add(const ScopeRuns& other);
  [[nodiscard]] double weight() const { return sum_of(kernels) + sum_of(transfers) + sum_of(wall); }
};

/// The launches of one operator. They have no wall time.
struct OperatorRuns : ScopeRuns {
  Origins origins;  ///< The collector sets them at the end.
};

/// The kinds of rows that a trace had too many of to keep them all. Its totals are still exact.
struct Overflow {
  bool kernels = false;
  bool shapes = false;
  bool ranges = false;
  bool ops = false;
};

/// What a wall time measures, which depends on the filters.
enum class WallClock : uint8_t {
  kProgram,   ///< From the program's start. The filters choose at most some of its processes.
  kRanges,    ///< While a selected range was open or a selected launch was running.
  kLaunches,  ///< While a selected launch was running.
};

/// What is compared with what.
enum class Extent : uint8_t {
  kStepsIfAlike,  ///< Steps if both traces have the same ones, and otherwise whole runs.
  kOnlySteps,     ///< The gate then ignores all that is outside the steady steps.
  kWholeRuns,
};

/// Which of a trace's launches are compared.
struct DiffScope {
  Criteria criteria;           ///< Its times count from the start of each run.
  std::optional<size_t> last;  ///< It counts the launches of each run.
  Extent extent = Extent::kStepsIfAlike;
  /// The tables of kernels, of shapes and of ranges each keep at most this many rows.
  size_t most_rows = 16'384;

  [[nodiscard]] bool is_everything() const {
    return criteria == Criteria{.excerpt = criteria.excerpt} && !last;
  }
  /// Whether only a stretch of time is selected, in which a slower program makes fewer calls.
  [[nodiscard]] bool is_window() const {
    return criteria.from_ns || criteria.to_ns || criteria.excerpt;
  }
  [[nodiscard]] WallClock wall_clock() const;
};

/// The steps of one phase, in all processes and runs of a trace.
struct PhaseSteps {
  std::string range;  ///< The user's range around each step, or empty.
  uint64_t processes = 0;
  uint64_t count = 0;          ///< With the steps of the warm-up.
  uint64_t interruptions = 0;  ///< How often other launches came between two steady steps.
  std::map<size_t, uint64_t> steady_counts;  ///< By run. Every run has some.
  RunTimes steady_time;
  RunTimes warm_up;  ///< From the first launch to the first steady step of the main phase.

  [[nodiscard]] double in_a_process(uint64_t all_processes) const {
    return static_cast<double>(all_processes) / static_cast<double>(processes);
  }
};

/// It holds whole runs, or the steady steps of one phase. In the second case, a run's time is that
/// of its average step once `divide_by_steps` has been called.
struct TraceRuns {
  const read::Trace* trace = nullptr;
  DiffScope scope;
  size_t runs = 0;                  ///< The last of several runs is left out if it was cut short.
  std::vector<KernelRuns> kernels;  ///< In the order of their first launches.
  CallRuns other_kernels;           ///< The sums of the kernels that were not kept.
  GroupedRanges<ScopeRuns> path_times{scope.most_rows};  ///< `name_ranges` empties it.
  std::map<std::string, ScopeRuns> ranges;               ///< By path.
  std::map<std::string, OperatorRuns> ops;  ///< By name. The launches without one have no name.
  Overflow overflow;

  ScopeRuns whole;  ///< `add_up_kernels` sets its kernel time.
  /// The wall time from the first launch to the last, without the pauses that came only once.
  /// Programs load libraries and compile in those pauses, so their length depends on the state of
  /// the caches and says little about a change to the program.
  RunTimes warm_wall;
  /// The time from the end of `whole.wall` to the program's exit, for the runs that state it.
  RunTimes tail;

  std::optional<double> counted_calls;  ///< BLAS level 1 calls in a run. Nothing under a filter.
  PhaseSteps steps;                     ///< It is empty for whole runs.
  uint64_t launches = 0;
  uint64_t outer_calls = 0;  ///< The calls of kernels, without those inside other CPU launches.
  double flops = 0;          ///< Those that the launches state.
  bool has_losses = false;   ///< Whether launches are missing from the time in which it ran.
  bool is_on_host = false;   ///< Whether the host's kernels took a good part of the kernel time.
  bool is_partial = false;   ///< Whether so many launches are missing that its totals mean little.

  [[nodiscard]] bool has_steps() const { return steps.processes > 0; }

  /// What counts of calls are divided by: the number of runs, or of steady steps in all of them.
  [[nodiscard]] uint64_t units() const;

  [[nodiscard]] double in_a_run(double all_runs) const {
    return all_runs / static_cast<double>(runs);
  }

  /// Whether a row with this time in all runs is large enough to list, in a trace that has too
  /// many. The smaller rows that happened to be kept may lack much of their time.
  [[nodiscard]] bool is_large(double time_ns) const { return in_a_run(time_ns) > small_row_ns(); }
  [[nodiscard]] double small_row_ns() const {
    return in_a_run(sum_of(whole.kernels) + sum_of(whole.transfers)) / 1000;
  }

  /// Sets `ranges`. A number that is a counter in the other trace is one here too, even if this
  /// trace has too few passages to tell.
  void name_ranges(const RangeCounters& of_other_trace);

  /// Turns each time of a run into that of a step, if it holds steps. It follows `name_ranges`.
  void divide_by_steps();

  /// Sets the kernel time of the whole, and all undisturbed times. A kernel that lacks shapes has
  /// no usual call, so it counts as measured.
  void add_up_kernels();
};

}  // namespace kerntap::tool
