// One side of a comparison: each kernel's time in each run.
#pragma once

#include <map>
#include <set>
#include <string_view>

#include "analysis/setup.hpp"
#include "read/trace.hpp"

namespace kerntap::analysis {

/// The values that some launches had of each thing that could explain a change in their time.
struct Traits {
  std::set<uint64_t> registers;
  std::set<uint64_t> shared_bytes;
  std::set<uint64_t> private_bytes;
  std::set<Geometry> geometries;
  std::set<std::string_view> kernels;  ///< Those that computed a work.
  std::set<std::string_view> devices;
  std::set<std::string_view> libraries;

  void add(const Setup& setup);
};

/// The calls of one kernel or work in one shape.
struct KernelRuns {
  struct Key {
    kerntap_backend backend{};
    std::string_view name;  ///< Not the symbol, which changes with the parameters.
    Shape shape;

    auto operator<=>(const Key&) const = default;
  };

  const read::Kernel* definition = nullptr;
  bool is_on_host = false;
  uint64_t calls = 0;
  std::map<size_t, Durations> by_run;  ///< Of those that were timed.
  Traits traits;
};

using TraceRuns = std::map<KernelRuns::Key, KernelRuns>;

/// It points into the trace.
TraceRuns runs_of(read::Trace& trace);

}  // namespace kerntap::analysis
