#include "features/dumps/dump_summary.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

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
  struct Tally {
    DumpSummary summary;
    /// By launch and block, the lanes of each warp.
    std::map<const DumpOrigin*, std::map<uint64_t, std::map<uint32_t, uint32_t>>> lanes;
  };
  std::map<const DumpSite*, Tally> by_site;
  rows.for_each(query, [&](const DumpPiece& piece) {
    const DumpRow& row = piece.row;
    auto& [summary, lanes] = by_site[row.site];
    lanes[row.origin][row.block][row.warp()] |= 1U << row.lane();
    summary.passes = std::max(summary.passes, row.pass + 1);
    summary.elements = std::max(summary.elements, piece.first + piece.size());
    summary.values += piece.size();
    for (size_t index = 0; with_statistics && index < piece.size(); ++index) {
      summary.statistics.add(piece[index]);
    }
  });
  std::vector<DumpSummary> all;
  for (auto& [site, tally] : by_site) {
    DumpSummary& summary = all.emplace_back(std::move(tally.summary));
    summary.site = site;
    for (const auto& [origin, blocks] : tally.lanes) {
      summary.origins.insert(origin);
      summary.blocks = std::max(summary.blocks, blocks.size());
      for (const auto& [block, warps] : blocks) {
        uint64_t threads = 0;
        for (const auto& [warp, lanes] : warps) {
          threads += static_cast<uint64_t>(std::popcount(lanes));
        }
        summary.threads = std::max(summary.threads, threads);
      }
    }
  }
  std::ranges::sort(all,
                    [](const DumpSummary& a, const DumpSummary& b) { return *a.site < *b.site; });
  return all;
}

NonFinite find_non_finite(DumpRows& rows, const DumpQuery& query) {
  NonFinite found;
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
