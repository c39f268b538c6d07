// Decides which launches, ranges and events meet the filters that the user gave.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "read/events.hpp"
#include "read/launch.hpp"
#include "read/support/interval.hpp"
#include "read/symbols/site.hpp"

namespace kerntap::tool {

struct Steps;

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
  std::vector<std::string> ops;    ///< Patterns for its operator or its inner operator.
  std::vector<std::string> lines;  ///< For its site or its inner site; see `is_at_line`.
  /// On its start or, if that is unknown, its issue. `from_ns` is included and `to_ns` is not.
  std::optional<int64_t> from_ns;
  std::optional<int64_t> to_ns;
  /// The times within which it must have been issued. A Selection sets this for a trace that
  /// `kerntap time` has saved.
  std::optional<read::Interval> excerpt;
  /// Whether it must be in a steady step. `with_steps` finds the steps that a Filter needs for
  /// that.
  bool steady = false;
  std::shared_ptr<const Steps> steps;

  [[nodiscard]] bool asks_for_origin() const { return !ops.empty() || !lines.empty(); }

  bool operator==(const Criteria&) const = default;
};

/// Whether a pattern matches an operator's name, with or without its namespace.
bool is_operator(const std::string& op, const std::string& pattern);

/// Whether a site is at `FILE`, `FILE:N` or `FILE:N-M`. The file is a pattern, and may leave out
/// the outer folders.
bool is_at_line(const read::Site& site, const std::string& pattern);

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
  bool admits_origin(const read::Launch& launch);
  [[nodiscard]] bool admits_event(const read::Process& process, read::Status status,
                                  int64_t time_ns, int64_t issue_ns) const;

  Criteria criteria_;
  std::unordered_map<const void*, bool> verdicts_;  ///< On kernels, sites and operators.
  std::shared_ptr<const read::RangePath> last_path_;
  bool admits_last_path_ = false;
};

}  // namespace kerntap::tool
