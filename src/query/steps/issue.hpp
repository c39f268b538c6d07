// The search for steps sees a process as a sequence of issues. An issue is one launch, or all the
// launches that no step can begin among: a replay of a graph, or a call of a compiled JAX function.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "read/catalog.hpp"

namespace kerntap::tool {

/// The ways in which issues can be alike. A step that changes its sizes repeats only by its
/// kernels, and one that calls a single kernel in several places repeats only by those places.
enum class Likeness : uint8_t {
  kShape,   ///< The same kernel, with the same geometry and sizes.
  kKernel,  ///< The same kernel.
  kPlace,   ///< The same kernel after the same kernel, on the same line and in the same range.
};
inline constexpr std::array kLikenesses = {Likeness::kShape, Likeness::kKernel, Likeness::kPlace};

struct Issue {
  const read::Kernel* kernel = nullptr;  ///< Its first kernel, if it has any.
  uint32_t shape_hash = 0;
  uint32_t place_hash = 0;
  uint32_t launches = 1;
  bool has_kernel = false;  ///< Whether it does more than copy and fill.
  bool is_upload = false;
  bool is_warm_up = false;  ///< Whether it lies in a range that the program named so.
  bool is_tuning = false;   ///< Whether a framework's compiler or autotuner made it.
  bool is_jitted = false;   ///< Whether it is a call of JAX, whose results always get new memory.
  bool is_untimed = false;  ///< If so, its start and end are only the times of its issue.
  bool lacks_end = false;   ///< Whether the trace lacks the outcome of one of its launches.
  int64_t issue_ns = 0;
  int64_t last_issue_ns = 0;
  int64_t start_ns = 0;
  int64_t end_ns = 0;

  [[nodiscard]] uint64_t key(Likeness likeness) const {
    if (likeness == Likeness::kKernel) {
      return reinterpret_cast<uint64_t>(kernel);
    }
    return likeness == Likeness::kShape ? shape_hash : place_hash;
  }
};

/// Clamps a time to a range in which adding or subtracting two times cannot overflow. A damaged
/// trace can hold any value.
inline int64_t sane(int64_t time_ns) {
  return std::clamp<int64_t>(time_ns, -(int64_t{1} << 61), int64_t{1} << 61);
}

using Issues = std::span<const Issue>;

/// The issues from `begin` up to `end`, by their places in a sequence.
struct Stretch {
  size_t begin = 0;
  size_t end = 0;

  [[nodiscard]] size_t size() const { return end - begin; }
  [[nodiscard]] Issues in(Issues issues) const { return issues.subspan(begin, size()); }
};

inline uint64_t launches_in(Issues issues) {
  uint64_t launches = 0;
  for (const Issue& issue : issues) {
    launches += issue.launches;
  }
  return launches;
}

}  // namespace kerntap::tool
