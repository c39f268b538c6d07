// Adds up where launches come from, so that any row of a result can name its lines and operators.
//
// A collector gives each launch to an OriginTally together with an owner, which is a hash that
// stands for the row. All rows share the tally's room, so its memory is bounded however many there
// are. At the end each row gets its own list of origins.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "query/group_by.hpp"
#include "query/origin.hpp"
#include "query/sums/tally.hpp"

namespace kerntap::tool {

/// The launches of one origin.
struct OriginTime {
  Origin origin;
  uint64_t launches = 0;
  int64_t time_ns = 0;

  void add(const OriginTime& other) {
    origin = launches == 0 ? other.origin : origin;
    launches += other.launches;
    time_ns = saturating_add(time_ns, other.time_ns);
  }
};

/// An origin may be listed more than once.
using Origins = std::vector<OriginTime>;

inline void append(Origins& origins, const Origins& more) {
  origins.insert(origins.end(), more.begin(), more.end());
}

/// Lists of origins, each under a hash.
class OriginIndex {
 public:
  void add(uint64_t key, const OriginTime& time) { lists_[key].push_back(time); }

  /// Empty if the key has none.
  [[nodiscard]] const Origins& operator[](uint64_t key) const {
    const auto found = lists_.find(key);
    return found != lists_.end() ? found->second : none_;
  }

 private:
  std::unordered_map<uint64_t, Origins> lists_;
  Origins none_;
};

/// The origins by one of their facets, under Origin::id.
OriginIndex index_by(Facet facet, const Origins& origins);

/// The origins by one of their facets, the most time first.
std::vector<Origins> ranked_by(Facet facet, const Origins& origins);

/// The one origin that stands for some launches.
struct MainOrigin {
  /// How well one of its facets stands for them.
  struct Standing {
    /// How many other values the facet has. All launches that lack the facet count as one more.
    size_t others = 0;
    std::optional<double> share;  ///< Of the time or, if none is known, of the launches.
  };

  Origin origin;
  std::array<Standing, kFacets.size()> standings;

  [[nodiscard]] const Standing& operator[](Facet facet) const {
    return standings.at(static_cast<size_t>(facet));
  }
};

/// Takes the line with the most time, then the operator with the most time on that line, and so on,
/// so that the result is an origin that really occurred. `whole_ns` is the time of all the
/// launches, since a tally that was full lists only some of them.
MainOrigin main_origin(const Origins& origins, std::optional<int64_t> whole_ns = std::nullopt);

/// How well a given one of the origins stands for them all.
MainOrigin standing_of(const Origin& origin, const Origins& origins,
                       std::optional<int64_t> whole_ns = std::nullopt);

/// A row of an OriginTally.
struct OwnedTime {
  uint64_t owner = 0;
  OriginTime time;

  void add(const OwnedTime& other) {
    owner = other.owner;
    time.add(other.time);
  }
  [[nodiscard]] double weight() const { return weight_of(time.time_ns, time.launches); }
};

class OriginTally {
 public:
  /// One that is not on ignores all launches, at the cost of one branch.
  explicit OriginTally(bool is_on = false, size_t most_rows = kMostGroupedRows)
      : is_on_(is_on), rows_(most_rows) {}

  [[nodiscard]] bool is_on() const { return is_on_; }

  void add(uint64_t owner, const read::Launch& launch, int64_t time_ns) {
    if (is_on_) {
      add_to_recent(owner, launch, time_ns);
    }
  }
  void add(uint64_t owner, const OriginTime& time);

  /// A fork may call this, to do the work on its own thread that merging would otherwise do.
  void end_part();
  void merge(OriginTally&& later);

  /// The origins of each owner.
  OriginIndex finish();

  /// Whether it had to leave out some origins with little time.
  [[nodiscard]] bool was_full() const { return rows_.others().has_value(); }

 private:
  static constexpr size_t kMostRecent = 16'384;

  void add_to_recent(uint64_t owner, const read::Launch& launch, int64_t time_ns);

  bool is_on_;
  // A launch is added to the row of its token, which is cheap to find. But many stacks lead to one
  // line, and each process has its own. So those rows are later filed by what they stand for.
  GroupBy<read::ByHash, OwnedTime> recent_;
  GroupBy<read::ByHash, OwnedTime> rows_;
};

/// The sums for the launches of one line or operator. All but the transfers' are of kernels alone.
struct OriginSums : LaunchSums {
  uint64_t transfers = 0;
  std::optional<int64_t> transfers_ns;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): a group-by knows the exact type.
  void add(const read::Launch& launch);
  void add(const OriginSums& other);
  [[nodiscard]] double weight() const {
    return LaunchSums::weight() + weight_of(transfers_ns, transfers);
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

/// A row of a table of lines or of operators.
struct OriginRow : OriginSums {
  MainOrigin main;  ///< The table's own facet is null in the row of the launches that lack it.
};

/// A row for each value of a facet among the origins of kernels, the most time first.
std::vector<OriginRow> origin_rows(Facet facet, const Origins& origins,
                                   std::optional<int64_t> whole_ns);

}  // namespace kerntap::tool
