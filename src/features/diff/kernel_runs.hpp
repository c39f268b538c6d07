// One side of a comparison: the times of each kernel, each range and the whole, in each run.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "hardware/setup.hpp"
#include "query/shapes.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// The values that some launches had of each thing that could explain a change in their time.
struct Traits {
  std::set<std::string_view> routines;  ///< The names that the calls went by.
  std::set<std::string_view> types;
  std::set<std::string_view> builds;
  std::set<uint64_t> registers;
  std::set<uint64_t> shared_bytes;
  std::set<uint64_t> private_bytes;
  std::set<Geometry> geometries;
  std::set<std::string_view> kernels;  ///< Those that computed a work.
  std::set<std::string_view> devices;
  std::set<std::string_view> libraries;

  void add(const Setup& setup);
};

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

/// By run. A run that is missing took no time.
using RunTimes = std::map<size_t, RunTime>;

/// The calls of one kernel or work in one shape.
struct KernelRuns {
  struct Key {
    kerntap_backend backend{};
    read::Kernel::Key kernel;
    Shape shape;

    auto operator<=>(const Key&) const = default;
  };
  struct Run {
    Durations durations;  ///< Of the calls that were timed.
    double usual_ns = 0;  ///< The time of a typical call among them.
  };

  const read::Kernel* definition = nullptr;
  size_t order = 0;  ///< How many other kernels and shapes were launched before it.
  bool is_on_host = false;
  bool is_product = false;  ///< Whether it multiplies an m by k matrix with a k by n one.
  uint64_t calls = 0;
  std::map<size_t, Run> by_run;
  RunTimes total;  ///< The launches' own time, so that those of all kernels add up.
  Traits traits;
};

/// The times of the whole program, or of all passages through one path of ranges.
struct ScopeRuns {
  RunTimes kernels;
  RunTimes transfers;
  RunTimes wall;
};

/// It points into its trace.
struct TraceRuns {
  size_t runs = 0;  ///< The last of several runs is left out if it was cut short.
  std::map<KernelRuns::Key, KernelRuns> kernels;
  ScopeRuns whole;
  /// The wall time from the first launch to the last, without the pauses that came only once.
  /// Programs load libraries and compile in those pauses, so their length depends on the state of
  /// the caches and says little about a change to the program.
  RunTimes warm_wall;
  /// The time from the end of `whole.wall` to the program's exit, in the runs that state their
  /// exit.
  RunTimes tail;
  double counted_calls = 0;                 ///< The calls of BLAS level 1 in a run.
  std::map<std::string, ScopeRuns> ranges;  ///< By path.
  bool is_on_host = false;  ///< Whether the host's kernels took a good part of the kernel time.
  bool is_partial = false;  ///< Whether so many launches are missing that its totals mean little.
};

TraceRuns runs_of(read::Trace& trace);

}  // namespace kerntap::tool
