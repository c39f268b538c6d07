// Turns launches and ranges into what the search for steps looks at.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "query/recent_values.hpp"
#include "query/steps/issue.hpp"
#include "read/joins/open_ranges.hpp"
#include "read/launch.hpp"

namespace kerntap::tool {

/// What the name of a range says about it.
struct RangeRole {
  uint64_t hash = 0;  ///< Of the name without its numbers.
  bool is_step = false;
  bool is_epoch = false;
  bool is_warm_up = false;
  bool is_tuning = false;
  bool is_frameworks = false;

  static RangeRole of(const std::string& name);
};

/// One passage through a range of the user's.
struct Passage {
  std::shared_ptr<const read::RangePath> path;
  RangeRole role;
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
};

/// Takes the launches of one part, in order of issue.
class IssueMaker {
 public:
  /// Appends an issue or, for another launch of the last one, extends that.
  void add(const read::Launch& launch, std::vector<Issue>& issues);

 private:
  /// What a launch's surroundings say about it.
  struct Place {
    uint64_t hash = 0;
    bool is_warm_up = false;
    bool is_tuning = false;
    uint64_t jitted_call = 0;  ///< A number for the call of a JAX function that it lies in, or 0.
  };

  /// What a launch's description says about it.
  struct Shape {
    uint64_t hash = 0;
    bool checks_candidates = false;  ///< Whether it is a kernel of XLA's autotuner.
    bool clears_cache = false;
  };

  const Shape& shape_of(const read::Launch& launch);
  const Place& place_of_range(const std::shared_ptr<const read::RangePath>& path);
  const Place& place_of_stack(const read::Launch& launch);

  const read::Kernel* last_kernel_ = nullptr;
  std::vector<std::pair<std::shared_ptr<const read::RangePath>, Place>> ranges_;  ///< By depth.
  std::unordered_map<const read::Stack*, Place> stacks_;
  RecentValues<const Place*> recent_stacks_;  ///< By the tokens of the launches' origins.
  Place nowhere_;
  RecentValues<Shape> shapes_;
  uint64_t jitted_calls_ = 0;
  uint64_t last_jitted_call_ = 0;
  bool follows_cleared_cache_ = false;
};

}  // namespace kerntap::tool
