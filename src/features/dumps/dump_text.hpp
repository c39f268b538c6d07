// Dumps' values, places and mistakes as text.
#pragma once

#include <string>

#include "features/dumps/dump_rows.hpp"
#include "output/value.hpp"

namespace kerntap::tool {

/// The fewest digits that give back the value as a float or a double, or else all its bits.
std::string value_text(const read::DumpValue& value, bool hex);

/// A number, or a complex one's two. Bits, and an integer past 64 bits, are text.
Value value_of(const read::DumpValue& value, bool hex);

std::string_view kind_name(kerntap_dump_kind kind);

/// "gemm.cu:42".
std::string source_text(std::string_view file, uint32_t line);

/// "launch 7 (gemm)".
std::string origin_text(const DumpRow& row);

/// "block 5", with its coordinates in a grid of several dimensions.
std::string block_text(const DumpRow& row);

std::string mistake_text(const read::DumpMistake& mistake);

}  // namespace kerntap::tool
