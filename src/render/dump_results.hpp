// What `dump` has found, in the style's format: dump_tables.cpp for people, dump_records.cpp for
// programs.
#pragma once

#include <span>
#include <string>

#include "analysis/dump_comparison.hpp"
#include "analysis/dump_summary.hpp"
#include "render/csv.hpp"
#include "render/style.hpp"

namespace kerntap::render {

std::string dump_summary_table(std::span<const analysis::DumpSummary> sites, bool statistics,
                               size_t width, bool hex);
std::string non_finite_table(const analysis::NonFinite& found, size_t width, bool hex);
std::string comparison_table(std::span<const analysis::Comparison> comparisons, size_t width);

std::string dump_summary_records(std::span<const analysis::DumpSummary> sites, bool statistics,
                                 Format format, bool hex);
std::string non_finite_records(const analysis::NonFinite& found, Format format, bool hex);
std::string comparison_records(std::span<const analysis::Comparison> comparisons, Format format);

/// Where a row is from; the same with one element and its value; and the keys of that.
Record row_record(const analysis::DumpRow& row);
Record spot_record(const analysis::DumpSpot& spot, bool hex);
Columns spot_columns();

}  // namespace kerntap::render
