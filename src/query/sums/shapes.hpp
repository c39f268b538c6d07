// Adds up the launches of each shape of each kernel.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "query/dimensions.hpp"
#include "query/group_by.hpp"
#include "query/sums/tally.hpp"
#include "read/parts/part.hpp"

namespace kerntap::tool {

/// A collector for the launches of kernels. A launch that runs inside another of the same shape is
/// left out of the shape's total time, also where the two are in different parts.
class ShapeTally {
 public:
  GroupBy<ByShape, CallTally> shapes;

  [[nodiscard]] static ShapeTally fork(const read::Part& part);
  void add(const read::Launch& launch);
  void merge(ShapeTally&& later);

 private:
  using Thread = std::pair<const read::Process*, uint64_t>;

  /// A CPU launch that has others inside it.
  struct OuterLaunch {
    ByShape key;
    size_t hash = 0;
    int64_t end_ns = 0;
  };

  /// A recursive launch that may lie within a launch of the same shape in an earlier part.
  struct InnerLaunch {
    Thread thread;
    size_t hash = 0;
    int64_t end_ns = 0;
    int64_t duration_ns = 0;
  };

  bool is_within_same_shape(const read::Launch& launch, const ByShape& key);
  const OuterLaunch* launch_around(const InnerLaunch& inner);

  read::Window window_;
  std::map<Thread, std::vector<OuterLaunch>> open_;  ///< Outermost first.
  std::vector<InnerLaunch> undecided_;
};

}  // namespace kerntap::tool
