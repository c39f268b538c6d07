// A group-by over paths of ranges, in which names that differ only in a counter share a row.
//
// Whether a number is a counter is best decided at the end, so rows keep their real numbers for as
// long as they fit. When the table is about to be full, it decides from what it has seen so far,
// and joins the rows that belong together. So a million steps take no more room than a few.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "query/dimensions.hpp"
#include "query/group_by.hpp"
#include "query/range_counters.hpp"

namespace kerntap::tool {

template <typename Sums>
class GroupedRanges {
 public:
  using Path = std::shared_ptr<const read::RangePath>;

  explicit GroupedRanges(size_t most_rows, const read::Process* process = nullptr)
      : most_rows_(most_rows), counters_(process), rows_(most_rows) {}

  /// The owner shows it each passage.
  [[nodiscard]] RangeCounters& counters() { return counters_; }

  /// The sums of a path's row. The reference lasts until the next lookup.
  Sums& operator[](const Path& path) {
    if (++lookups_ >= most_rows_ / 2 && rows_.rows().size() >= most_rows_) {
      regroup();
    }
    return rows_[key_of(path)];
  }

  void merge(GroupedRanges&& later) {
    counters_.merge(later.counters_);
    if (rows_.rows().size() + later.rows_.rows().size() > most_rows_) {
      counters_.decide();
    }
    if (counters_.size() > 0) {
      apply_counters();
      rename(later.rows_);
    }
    rows_.merge(std::move(later.rows_));
  }

  /// Decides which numbers are counters, and joins the rows that differ only in those.
  void regroup() {
    lookups_ = 0;
    counters_.decide();
    apply_counters();
  }

  /// The rows. Until `regroup` has been called, several may still belong together.
  [[nodiscard]] GroupBy<ByRange, Sums>& rows() { return rows_; }
  [[nodiscard]] const GroupBy<ByRange, Sums>& rows() const { return rows_; }

 private:
  struct KnownPath {
    Path real;
    ByRange key;
  };

  /// The key of a path, given that of the path around it, which is empty for the outermost range.
  [[nodiscard]] ByRange key_within(const ByRange& outer, const Path& path) const {
    std::string name = counters_.grouped(path->name);
    const size_t outer_hash = outer.path ? outer.hash() : 0;
    if (outer.path == path->outer && name == path->name) {
      return {path, outer_hash};
    }
    return {std::make_shared<const read::RangePath>(
                read::RangePath{outer.path, std::move(name), path->depth}),
            outer_hash};
  }

  // NOLINTNEXTLINE(misc-no-recursion): a path's depth is bounded.
  ByRange key_of(const Path& path) {
    if (!path) {
      return {};
    }
    if (path->depth > latest_.size() || latest_[path->depth - 1].real != path) {
      ByRange key = key_within(key_of(path->outer), path);
      latest_.resize(path->depth - 1);
      latest_.push_back({path, std::move(key)});
    }
    return latest_[path->depth - 1].key;
  }

  /// Gives the rows their grouped keys. The table can then only be merged into another.
  void rename(GroupBy<ByRange, Sums>& table) {
    for (auto& row : table.rows()) {
      row.key = key_of(row.key.path);
      row.hash = row.key.hash();
    }
  }

  void apply_counters() {
    if (std::exchange(applied_counters_, counters_.size()) != counters_.size()) {
      latest_.clear();
      GroupBy<ByRange, Sums> old = std::exchange(rows_, GroupBy<ByRange, Sums>(most_rows_));
      rename(old);
      rows_.merge(std::move(old));
    }
  }

  size_t most_rows_;
  RangeCounters counters_;
  GroupBy<ByRange, Sums> rows_;
  std::vector<KnownPath> latest_;  ///< The ranges on the path that was looked up last, by depth.
  size_t applied_counters_ = 0;    ///< How many counters were known when the rows were last joined.
  size_t lookups_ = 0;             ///< Since the last decision, which takes time for each family.
};

}  // namespace kerntap::tool
