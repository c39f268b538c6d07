#include "features/report/origin_summary.hpp"

#include <algorithm>
#include <tuple>

#include "read/symbols/source_text.hpp"

namespace kerntap::tool {
namespace {

template <Facet kFacet>
FacetSummary facet_summary(GroupBy<ByFacet<kFacet>, OriginSums>& grouped, const OriginSummary& all,
                           const read::Trace& trace, std::optional<int64_t> all_ns) {
  FacetSummary summary{.others = grouped.others()};
  if (grouped.rows().empty()) {
    return summary;
  }
  const OriginIndex kernels = index_by(kFacet, all.kernels);
  const OriginIndex transfers = index_by(kFacet, all.transfers);
  for (const auto& [hash, key, sums, discount] : grouped.rows()) {
    FacetRow& row = summary.rows.emplace_back(FacetRow{{sums}});
    row.main = sums.launches > 0 ? main_origin(kernels[key.id], sums.self_ns)
                                 : main_origin(transfers[key.id], sums.transfers_ns);
    if (row.main.origin.kernel == nullptr && key.id != 0) {
      // Its origins were left out, so nothing is known of the row but its own facet.
      row.main.origin = kFacet == Facet::kOperator
                            ? Origin{.op = key.origin.op}
                            : Origin{key.origin.line(kFacet), key.origin.line(kFacet)};
    }
  }
  std::ranges::stable_sort(summary.rows, std::greater(), [](const FacetRow& row) {
    return std::tuple(row.main.origin.id(kFacet) != 0, row.self_ns, row.launches, row.transfers_ns);
  });
  set_shares(summary.rows, all_ns);

  read::SourceText sources(trace);
  for (FacetRow& row : summary.rows) {
    if (const read::Site* site = row.main.origin.line(kFacet)) {
      row.source = sources.of(*site);
    }
  }
  return summary;
}

}  // namespace

std::optional<double> OriginSummary::coverage(Facet facet) const {
  double known_ns = 0;
  double all_ns = 0;
  const auto count = [&](bool is_known, std::optional<int64_t> time_ns) {
    known_ns += is_known ? static_cast<double>(time_ns.value_or(0)) : 0;
    all_ns += static_cast<double>(time_ns.value_or(0));
  };
  if (const FacetSummary& table = (*this)[facet]; !table.rows.empty()) {
    for (const FacetRow& row : table.rows) {
      count(row.main.origin.id(facet) != 0, row.self_ns);
    }
    count(true, table.others.value_or(OriginSums()).self_ns);
  } else if (is_whole) {
    for (const OriginTime& one : kernels) {
      count(one.origin.id(facet) != 0, one.time_ns);
    }
  }
  return all_ns > 0 ? std::optional(known_ns / all_ns) : std::nullopt;
}

void OriginSummarizer::add_to_tables(const read::Launch& launch) {
  const auto [has_lines, has_inner_lines, has_ops] = wanted_;
  if (has_lines) {
    lines_[launch].add(launch);
  }
  if (has_inner_lines) {
    inner_lines_[launch].add(launch);
  }
  if (has_ops) {
    ops_[launch].add(launch);
  }
}

void OriginSummarizer::merge(OriginSummarizer&& part) {
  all_.merge(std::move(part.all_));
  lines_.merge(std::move(part.lines_));
  inner_lines_.merge(std::move(part.inner_lines_));
  ops_.merge(std::move(part.ops_));
}

OriginSummary OriginSummarizer::finish(const read::Trace& trace, std::optional<int64_t> all_ns) {
  const OriginIndex index = all_.finish();
  OriginSummary summary{index[kKernels], index[kTransfers], !all_.was_full()};
  summary.by_facet = {facet_summary(lines_, summary, trace, all_ns),
                      facet_summary(inner_lines_, summary, trace, all_ns),
                      facet_summary(ops_, summary, trace, all_ns)};
  return summary;
}

}  // namespace kerntap::tool
