#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "query/tally.hpp"
#include "read/joins/open_ranges.hpp"
#include "read/launch.hpp"

namespace kerntap::tool {

/// All passages through the ranges of one path, with all that is inside them.
struct RangeSummary : LaunchSums {
  std::shared_ptr<const read::RangePath> path;  ///< Null for the kernels outside every range.
  uint64_t calls = 0;
  std::optional<int64_t> wall_ns;  ///< Of those that ended.
};

class RangeTally {
 public:
  /// Takes a kernel's launch.
  void add(const read::Launch& launch) { node_of(launch.range).summary.add(launch); }
  void add(const read::RangeSpan& span);

  void take_in(const RangeTally& other);

  /// Each range comes before those inside it, and those come in the order first seen.
  std::vector<RangeSummary> finish();

 private:
  struct Node {
    RangeSummary summary;
    std::vector<size_t> inner;
    std::map<std::string_view, size_t> by_name;
    size_t outer = 0;
  };

  Node& node_of(const std::shared_ptr<const read::RangePath>& path);
  size_t find(const std::shared_ptr<const read::RangePath>& path);

  std::vector<Node> nodes_ = std::vector<Node>(1);  ///< The first stands for no range.
  std::shared_ptr<const read::RangePath> last_path_;
  size_t last_node_ = 0;
};

}  // namespace kerntap::tool
