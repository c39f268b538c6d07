#include "query/sums/origins.hpp"

#include <algorithm>
#include <tuple>

namespace kerntap::tool {
namespace {

OriginTime total_of(const Origins& origins) {
  OriginTime total;
  for (const OriginTime& one : origins) {
    total.add(one);
  }
  return total;
}

/// Decides between values of a facet that took the same time, whichever of them came first.
auto tie_breaker(Facet facet, const Origin& origin) {
  using Key = std::tuple<bool, std::string_view, uint64_t, std::string_view>;
  if (const read::Site* site = origin.line(facet)) {
    return Key(false, site->file, site->line.value_or(0), site->place);
  }
  if (facet == Facet::kOperator && origin.op != nullptr) {
    return Key(false, *origin.op, 0, "");
  }
  if (facet == Facet::kKernel && origin.kernel != nullptr) {
    return Key(false, origin.kernel->symbol, origin.kernel->backend, origin.kernel->variant);
  }
  return Key(true, "", 0, "");
}

}  // namespace

OriginIndex index_by(Facet facet, const Origins& origins) {
  OriginIndex index;
  for (const OriginTime& one : origins) {
    index.add(one.origin.id(facet), one);
  }
  return index;
}

std::vector<Origins> ranked_by(Facet facet, const Origins& origins) {
  struct Group {
    OriginTime total;
    Origins members;
  };
  std::vector<Group> groups;
  std::unordered_map<uint64_t, size_t> places;
  for (const OriginTime& one : origins) {
    const size_t place = places.try_emplace(one.origin.id(facet), groups.size()).first->second;
    groups.resize(places.size());
    groups[place].total.add(one);
    groups[place].members.push_back(one);
  }
  std::ranges::stable_sort(groups, [facet](const Group& a, const Group& b) {
    return std::tuple(b.total.time_ns, b.total.launches, tie_breaker(facet, a.total.origin)) <
           std::tuple(a.total.time_ns, a.total.launches, tie_breaker(facet, b.total.origin));
  });
  std::vector<Origins> ranked;
  ranked.reserve(groups.size());
  for (Group& group : groups) {
    ranked.push_back(std::move(group.members));
  }
  return ranked;
}

MainOrigin main_origin(const Origins& origins, std::optional<int64_t> whole_ns) {
  if (origins.empty()) {
    return {};
  }
  Origins leading = origins;
  for (const Facet facet : {Facet::kLine, Facet::kOperator, Facet::kInnerLine, Facet::kKernel}) {
    if (leading.size() > 1) {
      leading = std::move(ranked_by(facet, leading).front());
    }
  }
  return standing_of(leading.front().origin, origins, whole_ns);
}

MainOrigin standing_of(const Origin& origin, const Origins& origins,
                       std::optional<int64_t> whole_ns) {
  MainOrigin main{.origin = origin};
  const OriginTime all = total_of(origins);
  const int64_t all_ns = std::max(all.time_ns, whole_ns.value_or(0));
  for (const Facet facet : kFacets) {
    std::unordered_map<uint64_t, OriginTime> totals;
    for (const OriginTime& one : origins) {
      totals[one.origin.id(facet)].add(one);
    }
    const OriginTime& own = totals[main.origin.id(facet)];
    main.standings.at(static_cast<size_t>(facet)) = {
        .others = totals.size() - 1,
        .share = all_ns > 0
                     ? static_cast<double>(own.time_ns) / static_cast<double>(all_ns)
                     : static_cast<double>(own.launches) / static_cast<double>(all.launches)};
  }
  return main;
}

// This runs for every launch, and nearly always finds the row.
[[gnu::flatten]] void OriginTally::add_to_recent(uint64_t owner, const read::Launch& launch,
                                                 int64_t time_ns) {
  const read::ByHash key{read::mix(owner, Origin::token(launch))};
  if (const auto* found = recent_.find(key)) [[likely]] {
    OriginTime& time = recent_.rows()[static_cast<size_t>(found - recent_.rows().data())].sums.time;
    ++time.launches;
    time.time_ns = saturating_add(time.time_ns, time_ns);
  } else {
    [&]() __attribute__((noinline)) {
      if (recent_.rows().size() == kMostRecent) {
        end_part();
      }
      recent_[key] = {owner, {Origin::of(launch), 1, time_ns}};
    }();
  }
}

void OriginTally::add(uint64_t owner, const OriginTime& time) {
  if (!is_on_) {
    return;
  }
  uint64_t hash = owner;
  for (const Facet facet : kFacets) {
    hash = read::mix(hash, time.origin.id(facet));
  }
  rows_[read::ByHash{hash}].add({owner, time});
}

void OriginTally::end_part() {
  for (const auto& row : recent_.rows()) {
    add(row.sums.owner, row.sums.time);
  }
  recent_ = GroupBy<read::ByHash, OwnedTime>();
}

void OriginTally::merge(OriginTally&& later) {
  later.end_part();
  rows_.merge(std::move(later.rows_));
}

OriginIndex OriginTally::finish() {
  end_part();
  OriginIndex index;
  for (const auto& row : rows_.rows()) {
    index.add(row.sums.owner, row.sums.time);
  }
  return index;
}

void OriginSums::add(const read::Launch& launch) {
  if (launch.kernel().kind != KERNTAP_KIND_KERNEL) {
    ++transfers;
    add_time(transfers_ns, launch.self_ns());
    return;
  }
  ++launches;
  add_time(self_ns, launch.self_ns());
  costs.cover_stated(launch);
  if (const read::OwnedAmounts* claim = launch.claim();
      claim != nullptr && !claim->stated.empty()) {
    costs.add_stated(*claim, launch.stated_ns());
  }
}

void OriginSums::add(const OriginSums& other) {
  LaunchSums::add(other);
  transfers += other.transfers;
  add_time(transfers_ns, other.transfers_ns);
}

std::vector<OriginRow> origin_rows(Facet facet, const Origins& origins,
                                   std::optional<int64_t> whole_ns) {
  std::vector<OriginRow> rows;
  for (const Origins& group : ranked_by(facet, origins)) {
    const OriginTime total = total_of(group);
    OriginRow& row = rows.emplace_back();
    row.launches = total.launches;
    row.self_ns = total.time_ns > 0 ? std::optional(total.time_ns) : std::nullopt;
    row.main = main_origin(group);
  }
  set_shares(rows, whole_ns);
  return rows;
}

}  // namespace kerntap::tool
