// What `dump` has found, in the style's format: dump_tables.cpp for people, dump_records.cpp for
// programs.
#pragma once

#include <span>
#include <string>

#include "features/dumps/dump_comparison.hpp"
#include "features/dumps/dump_summary.hpp"
#include "output/csv.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

std::string dump_summary_table(std::span<const DumpSummary> sites, bool statistics, size_t width,
                               bool hex);
std::string non_finite_table(const NonFinite& found, size_t width, bool hex);
std::string comparison_table(std::span<const Comparison> comparisons, size_t width);

std::string dump_summary_records(std::span<const DumpSummary> sites, bool statistics, Format format,
                                 bool hex);
std::string non_finite_records(const NonFinite& found, Format format, bool hex);
std::string comparison_records(std::span<const Comparison> comparisons, Format format);

/// Where a row is from; the same with one element and its value; and the keys of that.
Record row_record(const DumpRow& row);
Record spot_record(const DumpSpot& spot, bool hex);
Columns spot_columns();

}  // namespace kerntap::tool
