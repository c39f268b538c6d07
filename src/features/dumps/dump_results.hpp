// What `dump` has found, as documents. Each refers to its arguments. With `hex`, a value is given
// as its bits.
#pragma once

#include <span>
#include <string>

#include "features/dumps/dump_comparison.hpp"
#include "features/dumps/dump_summary.hpp"
#include "output/document.hpp"

namespace kerntap::tool {

Document dump_summary_document(std::span<const DumpSummary> sites, bool statistics, bool hex);
Document non_finite_document(const NonFiniteValues& found, bool hex, Format format);
Document comparison_document(std::span<const Comparison> comparisons);

/// Where a row was dumped.
ColumnList<DumpRow> place_columns();

/// The place, the element and the value. CSV has fewer columns than JSON.
ColumnList<DumpSpot> spot_columns(bool hex, Format format = Format::kJson);

}  // namespace kerntap::tool
