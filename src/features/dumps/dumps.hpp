// Dumps: values that a kernel or the host wrote into the trace. This is the feature's public
// header.
//
// A DumpOriginCollector takes the launches that dumped from a scan. With those, DumpRows reads the
// dumps themselves, which the trace keeps apart from the launches. Summaries and the search for a
// NaN work on the rows as they pass. Printing, saving, comparing and drawing need the rows in
// order, and work on a DumpSet.
#pragma once

#include <span>
#include <string>

#include "features/dumps/dump_comparison.hpp"
#include "features/dumps/heat_maps.hpp"
#include "output/document.hpp"

namespace kerntap::tool {

// With `hex`, each of these functions gives a value as its bits. A document refers to the arguments
// that it was made from.

Document dump_summary_document(std::span<const DumpSummary> sites, bool statistics, bool hex);
Document non_finite_document(const NonFiniteValues& found, bool hex, Format format);
Document comparison_document(std::span<const Comparison> comparisons);

/// Prints a label's values piece by piece, since there may be gigabytes of them. CSV has a row for
/// each value, JSON has an object for each thread's call, and people get `write_dump_grids`.
void write_dump_values(const DumpSet& set, const Style& style, bool hex, const Sink& write);

/// Prints a table for each block: its threads by their elements, or a tile's rows by its columns.
void write_dump_grids(const DumpSet& set, const Style& style, bool hex, const Sink& write);

/// Writes a .npy file. A type that NumPy lacks becomes the next wider one, which changes no value.
void write_npy(const DumpSet& set, const DumpShape& shape, bool hex, const Sink& write);

/// The fewest digits that give back the value as a float or a double, or else all its bits.
std::string value_text(const read::DumpValue& value, bool hex);

/// Converts a dumped value for formats such as JSON. A real value becomes a number, and a complex
/// one a list of two numbers. Raw bits and 128-bit integers become text.
Value value_of(const read::DumpValue& value, bool hex);

std::string_view kind_name(kerntap_dump_kind kind);

/// "gemm.cu:42".
std::string source_text(std::string_view file, uint32_t line);

/// "launch 7 (gemm)".
std::string origin_text(const DumpRow& row);

/// "launch 7 (gemm), pass 0, block 5". A grid of several dimensions adds the block's coordinates.
std::string pass_text(const DumpRow& row);

std::string mistake_text(const read::DumpMistake& mistake);

}  // namespace kerntap::tool
