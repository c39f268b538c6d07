// Aligns the two sides of a comparison, and gathers the times by run of each row that is to be
// judged.
#pragma once

#include <array>
#include <cmath>
#include <map>
#include <vector>

#include "features/diff/busy_host.hpp"
#include "features/diff/comparison.hpp"

namespace kerntap::tool {

/// A row that is not judged yet, with the times by run that will decide it.
struct RowTimes {
  DiffRow row;
  Series series;         ///< The usual call of each run.
  Series trimmed_means;  ///< The mean call of each run, leaving out the slowest 5% of its calls.
  Series means;          ///< The mean of all calls of each run.
  std::array<std::map<size_t, double>, 2> counts;  ///< Of the timed calls, by run.
  std::array<RunTimes, 2> totals;
  std::optional<size_t> left_out_side;  ///< See TotalChange.
  double disturbance = 1;               ///< On the side where it is larger. See `disturbance_of`.

  [[nodiscard]] bool is_on_both_sides() const { return !series[0].empty() && !series[1].empty(); }

  /// Makes these the times of a call that the row shows.
  void show(const Series& times);

  /// The part of its change that a busy host can explain. Extra calls are never such a part, unless
  /// no calls can be compared.
  [[nodiscard]] double explained() const {
    if (is_on_both_sides()) {
      return explained_part(std::exp(mean_of(series[1]) - mean_of(series[0])), disturbance);
    }
    const double before_ns = undisturbed_ns(0);
    const double after_ns = undisturbed_ns(1);
    return before_ns > 0 && after_ns > 0 ? explained_part(after_ns / before_ns, disturbance) : 1;
  }

  /// Its total in the average run that has it.
  [[nodiscard]] double undisturbed_ns(size_t side) const {
    double mean_ns = 0;
    for (const auto& [run, time] : totals.at(side)) {
      mean_ns += time.undisturbed_ns / static_cast<double>(totals.at(side).size());
    }
    return mean_ns;
  }
};

/// All shapes of one kernel, before and after.
struct KernelTimes {
  std::vector<RowTimes> shapes;
  RowTimes total;
  size_t compared = 0;  ///< How many of the shapes both sides have.
  Timing timing = Timing::kDevice;
  bool has_all_shapes = true;
  // See KernelDiff for these two.
  bool has_other_work = false;
  double uncompared_ns = 0;

  /// Whether each side has geometries that the other lacks, which may be the same work set up anew.
  [[nodiscard]] bool has_stray_geometries() const;
};

/// It also adds up the kernels of each side, and it takes their circumstances.
std::vector<KernelTimes> measure_kernels(std::array<TraceRuns, 2>& sides);

}  // namespace kerntap::tool
