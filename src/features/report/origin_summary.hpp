// The part of a report that is about the lines and operators that launches come from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "query/sums/origins.hpp"

namespace kerntap::tool {

struct FacetRow : OriginRow {
  std::string source;  ///< The text of a line, or empty. See read/symbols/source_text.hpp.
};

/// A report by line, by inner line or by operator.
struct FacetSummary {
  /// The most time in kernels first. The row of the launches that lack the facet comes last.
  std::vector<FacetRow> rows;
  std::optional<OriginSums> others;  ///< The sums of the rows that did not fit.
};

struct OriginSummary {
  Origins kernels;  ///< Those of all kernels' launches, as are the next of all copies and fills.
  Origins transfers;
  bool is_whole = true;                  ///< If not, those two lack some origins with little time.
  std::array<FacetSummary, 3> by_facet;  ///< Only those that were asked for have rows.

  [[nodiscard]] const FacetSummary& operator[](Facet facet) const {
    return by_facet.at(static_cast<size_t>(facet));
  }

  /// The share of the kernel time that has a line or an operator. It is exact for a facet that was
  /// asked for, and for any if the summary is whole. Otherwise it is unknown.
  [[nodiscard]] std::optional<double> coverage(Facet facet) const;
};

/// One of these takes the launches of a part, and another merges the parts and finishes.
class OriginSummarizer {
 public:
  /// Says for the line, the inner line and the operator whether a table of it is wanted.
  using Wanted = std::array<bool, 3>;

  /// `has_any` is the result of `has_origins`.
  OriginSummarizer(bool has_any, Wanted wanted)
      : wanted_(wanted), wants_table_(wanted != Wanted()), all_(has_any, kMostOrigins) {}

  void add(const read::Launch& launch) {
    if (all_.is_on()) {
      all_.add(launch.kernel().kind == KERNTAP_KIND_KERNEL ? kKernels : kTransfers, launch,
               launch.self_ns().value_or(0));
    }
    if (wants_table_) {
      add_to_tables(launch);
    }
  }
  void end_part() { all_.end_part(); }
  void merge(OriginSummarizer&& part);

  /// `all_ns` is the own time of all kernels.
  OriginSummary finish(const read::Trace& trace, std::optional<int64_t> all_ns);

 private:
  static constexpr size_t kMostOrigins = 2 * kMostGroupedRows;
  static constexpr uint64_t kKernels = 0;
  static constexpr uint64_t kTransfers = 1;

  void add_to_tables(const read::Launch& launch);

  Wanted wanted_;
  bool wants_table_;
  OriginTally all_;
  // Each table has its own sums, which stay exact when there are too many origins to keep.
  GroupBy<ByFacet<Facet::kLine>, OriginSums> lines_;
  GroupBy<ByFacet<Facet::kInnerLine>, OriginSums> inner_lines_;
  GroupBy<ByFacet<Facet::kOperator>, OriginSums> ops_;
};

}  // namespace kerntap::tool
