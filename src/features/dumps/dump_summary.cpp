#include "features/dumps/dump_summary.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace kerntap::tool {

void DumpStatistics::add(const read::DumpValue& value) {
  if (!value.is_finite()) {
    ++(value.is_nan() ? nans : infinities);
    return;
  }
  const long double key = value.is_complex() ? std::abs(value.number()) : value.number().real();
  if (!least || key < least_key_) {
    least = value;
    least_key_ = key;
  }
  if (!greatest || key > greatest_key_) {
    greatest = value;
    greatest_key_ = key;
  }
  zeros += key == 0 ? 1 : 0;
  const long double step = key - mean;
  mean += step / static_cast<long double>(++finite);
  squared_deviations += step * (key - mean);
}

std::optional<double> DumpStatistics::average() const {
  return finite > 0 ? std::optional(static_cast<double>(mean)) : std::nullopt;
}

std::optional<double> DumpStatistics::deviation() const {
  if (finite == 0) {
    return std::nullopt;
  }
  return static_cast<double>(std::sqrt(squared_deviations / static_cast<long double>(finite)));
}

std::vector<DumpSummary> summarize_dumps(DumpRows& rows, const DumpQuery& query,
                                         bool with_statistics) {
  std::map<const DumpSite*, DumpSummary> by_site;
  // For each origin that has rows to come: by site, block and warp, a bit for each lane that
  // dumped.
  using LanesByWarp = std::map<uint32_t, uint32_t>;
  using LanesByBlock = std::map<uint64_t, LanesByWarp>;
  std::map<const DumpOrigin*, std::map<const DumpSite*, LanesByBlock>> lanes;

  const auto on_piece = [&](const DumpPiece& piece) {
    const DumpRow& row = piece.row;
    lanes[row.origin][row.site][row.block][row.warp()] |= 1U << row.lane();
    DumpSummary& summary = by_site[row.site];
    summary.passes = std::max(summary.passes, uint64_t{row.pass} + 1);
    summary.elements = std::max(summary.elements, piece.first + piece.size());
    summary.values += piece.size();
    for (size_t index = 0; with_statistics && index < piece.size(); ++index) {
      summary.statistics.add(piece[index]);
    }
  };
  const auto on_origin_end = [&](const DumpOrigin& origin) {
    for (const auto& [site, blocks] : lanes[&origin]) {
      DumpSummary& summary = by_site[site];
      ++summary.origins;
      summary.blocks = std::max(summary.blocks, blocks.size());
      for (const auto& [block, warps] : blocks) {
        uint64_t threads = 0;
        for (const auto& [warp, bits] : warps) {
          threads += static_cast<uint64_t>(std::popcount(bits));
        }
        summary.threads = std::max(summary.threads, threads);
      }
    }
    lanes.erase(&origin);
  };
  rows.for_each(query, on_piece, on_origin_end);

  std::vector<DumpSummary> all;
  for (const auto& [site, summary] : by_site) {
    all.emplace_back(summary).site = site;
  }
  std::ranges::sort(all,
                    [](const DumpSummary& a, const DumpSummary& b) { return *a.site < *b.site; });
  return all;
}

NonFiniteValues find_non_finite(DumpRows& rows, const DumpQuery& query) {
  NonFiniteValues found;
  int64_t first_ns = 0;
  rows.for_each(query, [&](const DumpPiece& piece) {
    found.searched += piece.size();
    for (size_t index = 0; index < piece.size(); ++index) {
      if (piece[index].is_finite()) {
        continue;
      }
      ++found.count;
      if (!found.first || piece.time_ns < first_ns) {
        found.first = {piece.row, (piece.first + index) * piece.row.site->stride, piece[index]};
        first_ns = piece.time_ns;
      }
    }
  });
  return found;
}

}  // namespace kerntap::tool
