// Decides which launches, ranges and events meet the filters that the user gave.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "read/events.hpp"
#include "read/launch.hpp"

namespace kerntap::tool {

/// What a launch must meet. An empty list admits everything.
struct Criteria {
  std::vector<std::string> names;  ///< Its own or its work's; see read::is_named.
  std::vector<std::string> backends;
  std::vector<std::string> kinds;
  std::vector<std::string> statuses;
  std::vector<uint32_t> pids;
  std::vector<uint32_t> ranks;
  std::vector<std::string> hosts;
  /// Patterns for the name or the path of any range around it, such as `forward` or `step/forward`.
  std::vector<std::string> ranges;
  /// On its start or, if that is unknown, its issue. `from_ns` is included and `to_ns` is not.
  std::optional<int64_t> from_ns;
  std::optional<int64_t> to_ns;

  bool operator==(const Criteria&) const = default;
};

class Filter {
 public:
  explicit Filter(Criteria criteria) : criteria_(std::move(criteria)) {}

  bool admits(const read::Launch& launch);

  /// Whether the range is one of those asked for, or lies inside one.
  bool admits(const std::shared_ptr<const read::RangePath>& path);
  [[nodiscard]] bool admits(const read::Process& process) const;

  /// Builds and events have no name or kind.
  [[nodiscard]] bool admits(const read::Process& process, const read::Build& build) const;
  [[nodiscard]] bool admits(const read::Event& event) const;

 private:
  bool admits_name(const read::Kernel& kernel);
  [[nodiscard]] bool admits_event(const read::Process& process, read::Status status,
                                  int64_t time_ns) const;

  Criteria criteria_;
  std::unordered_map<const read::Kernel*, bool> verdicts_;
  std::shared_ptr<const read::RangePath> last_path_;
  bool admits_last_path_ = false;
};

}  // namespace kerntap::tool
