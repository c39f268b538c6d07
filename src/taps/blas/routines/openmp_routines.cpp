// Lists the functions that a compiled OpenMP program calls to start a parallel region. The tap
// intercepts them to learn which worker threads belong to the caller's marks.
#include <array>

#include "taps/blas/routines/routines.hpp"

namespace kerntap::blas {
namespace {

constexpr Routine entry_point(std::string_view name) {
  return {.family = Family::kOpenMp, .name = name, .precisions = "X"};
}

constexpr std::array kEntryPoints = {
    entry_point("GOMP_parallel"),
    entry_point("GOMP_parallel_reductions"),
    entry_point("GOMP_parallel_sections"),
    entry_point("GOMP_parallel_loop_static"),
    entry_point("GOMP_parallel_loop_dynamic"),
    entry_point("GOMP_parallel_loop_guided"),
    entry_point("GOMP_parallel_loop_runtime"),
    entry_point("GOMP_parallel_loop_nonmonotonic_dynamic"),
    entry_point("GOMP_parallel_loop_nonmonotonic_guided"),
    entry_point("GOMP_parallel_loop_nonmonotonic_runtime"),
    entry_point("GOMP_parallel_loop_maybe_nonmonotonic_runtime"),
    entry_point("__kmpc_fork_call"),
    entry_point("__kmpc_fork_teams"),
};

}  // namespace

std::span<const Routine> openmp_routines() {
  return kEntryPoints;
}

}  // namespace kerntap::blas
