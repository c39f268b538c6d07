// Finds the counters in the names of ranges, so that `step 17` and `step 18` can share a row.
//
// Frameworks put ids into their ranges' names under known keys, and those are simply removed. Any
// other number may be a counter, as in `step 17`, or may tell things apart, as in `layer 3` or
// `batch 64`. The name alone does not say which. So names that differ only in their numbers form a
// family, and each number is judged by the word before it and by how it moves from one passage to
// the next. docs/report.md gives the rules.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "read/joins/open_ranges.hpp"
#include "read/process.hpp"

namespace kerntap::tool {

/// A name or a path without the ids that PyTorch's `emit_nvtx` and XLA add to it.
std::string without_ids(std::string name);

class RangeCounters {
 public:
  /// `process` is the one whose ranges it is shown. One that only merges others needs none.
  explicit RangeCounters(const read::Process* process = nullptr) : process_(process) {}

  /// Looks at the names on the path of a passage. Passages come in order of time.
  void observe(const std::shared_ptr<const read::RangePath>& path);

  /// Takes in what was observed next, and all that was decided there.
  void merge(const RangeCounters& later);

  /// Decides from what has been observed so far. A number that is found to be a counter stays one.
  void decide();

  /// Takes for counters also the numbers that are counters in another trace.
  void adopt(const RangeCounters& other);

  /// How many counters it knows. While this stays the same, so does the result of `grouped`.
  [[nodiscard]] size_t size() const { return counters_; }

  /// The name without ids, and with a star for each counter. It may have been grouped before.
  [[nodiscard]] std::string grouped(const std::string& name) const;

  /// Whether a name that `grouped` returned has a star that stands for a counter.
  [[nodiscard]] bool has_counter(const std::string& name) const;

  /// What the text around a number suggests.
  enum class Hint : uint8_t { kStep, kItem, kNone, kName };

 private:
  /// The values that one number of a family has taken. A change counts only within a process.
  struct Series {
    Hint hint = Hint::kNone;
    bool is_counter = false;
    const read::Process* process = nullptr;  ///< That of `last`.
    uint64_t first = 0;
    uint64_t last = 0;
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    uint64_t rises = 0;
    uint64_t falls = 0;
    uint64_t stride = 0;  ///< The greatest common divisor of the changes.
    double travel = 0;    ///< The sum of the changes' sizes.

    void append(const Series& later);
    [[nodiscard]] bool counts() const;
  };

  static constexpr size_t kMostFamilies = 16'384;

  void observe_name(const std::string& name);
  void mark_as_counter(Series& series);

  const read::Process* process_;
  /// By the name with a star for each number.
  std::unordered_map<std::string, std::vector<Series>> families_;
  size_t counters_ = 0;
  std::vector<std::shared_ptr<const read::RangePath>> observed_;  ///< The last path, by depth.
};

}  // namespace kerntap::tool
