#include "features/steps/idle_tally.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "output/units.hpp"

namespace kerntap::tool {
namespace {

void rank_by_time(std::vector<IdleRow>& rows) {
  std::ranges::stable_sort(rows, std::greater(), &IdleRow::total_ns);
}

}  // namespace

void IdleRow::add(const IdleRow& other) {
  if (other.total_ns > total_ns || total_ns == 0) {
    static_cast<Culprit&>(*this) = other;
    device = other.device;
  }
  count += other.count;
  total_ns += other.total_ns;
  short_count += other.short_count;
  before_short_ns += other.before_short_ns;
  in_graphs_ns += other.in_graphs_ns;
  launches_ns += other.launches_ns;
  append(origins, other.origins);
}

void IdleTally::add(std::span<const GapPiece> gap, const TimedLaunch& next) {
  const auto key_of = [&next](const GapPiece& piece) {
    return read::mix_all(static_cast<uint64_t>(piece.cause), piece.origin.site, piece.origin.inner,
                         piece.origin.op, piece.call, piece.stack,
                         uint64_t{next.device != nullptr});
  };
  constexpr int64_t kShortLaunchNs = 100'000;
  const bool is_short = next.end_ns - next.start_ns < kShortLaunchNs;
  for (size_t index = 0; index < gap.size(); ++index) {
    const GapPiece& piece = gap[index];
    const auto is_alike = [&](const GapPiece& other) {
      return other.cause == piece.cause && other.origin.site == piece.origin.site;
    };
    IdleRow& row = rows_[read::ByHash{key_of(piece)}];
    if (row.total_ns == 0) {
      static_cast<Culprit&>(row) = piece;
      row.device = next.device;
    }
    constexpr size_t kMostCompared = 8;
    if (std::ranges::none_of(gap.first(index).last(std::min(index, kMostCompared)), is_alike)) {
      ++row.count;
    }
    if (is_short && index == 0) {
      ++row.short_count;
      row.launches_ns += static_cast<double>(next.end_ns - next.start_ns);
    }
    const auto time_ns = static_cast<double>(piece.duration_ns());
    row.total_ns += time_ns;
    row.before_short_ns += is_short ? time_ns : 0;
    row.in_graphs_ns += is_short && next.is_in_graph ? time_ns : 0;
    totals_ns_.at(static_cast<size_t>(piece.cause)) += time_ns;
  }
}

void IdleTally::merge(IdleTally&& later) {
  rows_.merge(std::move(later.rows_));
  std::ranges::transform(totals_ns_, later.totals_ns_, totals_ns_.begin(), std::plus());
}

std::vector<IdleRow> IdleTally::finish() {
  std::vector<IdleRow> rows;
  // A line's row stands for all of its operators, calls and stacks, and names those that have the
  // most time. One line may also be in two functions, as it is with a comprehension or a lambda.
  std::map<std::tuple<IdleCause, std::string_view, bool>, size_t> places;
  std::vector<IdleRow> parts;
  for (auto& grouped : rows_.rows()) {
    parts.push_back(std::move(grouped.sums));
  }
  rank_by_time(parts);
  for (IdleRow& row : parts) {
    row.origins = {{row.origin, std::max<uint64_t>(row.count, 1), whole_ns(row.total_ns)}};
    const read::Site* site = row.origin.site;
    const std::string_view line = site != nullptr ? site->place : std::string_view();
    const auto [place, is_new] =
        places.try_emplace({row.cause, line, row.device != nullptr}, rows.size());
    (is_new ? rows.emplace_back() : rows[place->second]).add(row);
  }
  rank_by_time(rows);
  std::array<IdleRow, kIdleCauses.size()> rests;
  for (size_t index = 0; index < rows.size(); ++index) {
    const auto cause = static_cast<size_t>(rows[index].cause);
    if (index < kMostRows) {
      totals_ns_.at(cause) -= rows[index].total_ns;
    } else {
      rests.at(cause).add(rows[index]);
    }
  }
  const read::Device* any_device = rows.empty() ? nullptr : rows.front().device;
  rows.resize(std::min(rows.size(), kMostRows));
  for (size_t cause = 0; cause < rests.size(); ++cause) {
    if (IdleRow& rest = rests.at(cause); totals_ns_.at(cause) >= 1) {
      static_cast<Culprit&>(rest) = {static_cast<IdleCause>(cause)};
      rest.device = rest.count > 0 ? rest.device : any_device;
      rest.total_ns = totals_ns_.at(cause);
      rows.push_back(std::move(rest));
    }
  }
  rank_by_time(rows);
  return rows;
}

void fit_to(std::vector<IdleRow>& rows, double idle_ns) {
  double explained_ns = 0;
  for (const IdleRow& row : rows) {
    explained_ns += row.device != nullptr ? row.total_ns : 0;
  }
  if (idle_ns >= explained_ns + 1) {
    rows.push_back({{IdleCause::kBetweenProcesses}, nullptr, 1, idle_ns - explained_ns});
  }
  for (IdleRow& row : rows) {
    if (row.device != nullptr && explained_ns > idle_ns) {
      row.total_ns *= idle_ns / explained_ns;
      row.before_short_ns *= idle_ns / explained_ns;
      row.in_graphs_ns *= idle_ns / explained_ns;
    }
  }
  std::erase_if(rows, [](const IdleRow& row) { return row.total_ns == 0; });
  rank_by_time(rows);
}

}  // namespace kerntap::tool
