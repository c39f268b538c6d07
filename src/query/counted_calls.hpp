// The calls that were counted instead of being recorded as launches: those of BLAS level 1.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "read/trace.hpp"

namespace kerntap::tool {

/// The counts, added up over processes and threads. It points into its trace.
struct CountedCalls {
  struct Routine {
    std::string_view name;
    uint64_t calls = 0;
    std::optional<double> flops;
  };

  std::vector<Routine> routines;  ///< The most flops come first.
  uint64_t calls = 0;
  uint64_t left_out = 0;  ///< Further calls, which --only left out.
  /// What the calls add to the flops of the run. That leaves out those inside a mark which states
  /// flops of its own.
  std::optional<double> own_flops;

  /// The flops of the whole run, given those of its launches and marks.
  [[nodiscard]] std::optional<double> added_to(std::optional<double> flops) const {
    return own_flops ? flops.value_or(0) + *own_flops : flops;
  }
};

/// Counts the calls of the trace's first `runs` runs.
CountedCalls count_calls(const read::Trace& trace, size_t runs = SIZE_MAX);

/// Counts the calls of the processes that pass the test.
CountedCalls count_calls(const read::Trace& trace,
                         const std::function<bool(const read::Process&)>& is_wanted);

}  // namespace kerntap::tool
