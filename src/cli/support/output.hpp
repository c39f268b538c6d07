#pragma once

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "read/symbols/call_sites.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// Writes and flushes. Throws Failure if it cannot.
void write_to(std::FILE* stream, std::string_view text);

/// The same without the flush.
void buffer_to(std::FILE* stream, std::string_view text);

/// Prints "kerntap: " and the message on standard error, as one line of plain text.
void tell(std::string_view message);
void tell(const std::vector<std::string>& messages);

/// Says what a trace that has been read through lacks, if anything.
void tell_loss(const read::Trace& trace);

/// Says why some call sites have only an address, if any has.
void tell_problems(const read::CallSites& sites);

/// COLUMNS if it is set, else the width of the terminal that `stream` is, else 120.
size_t terminal_width(std::FILE* stream);

}  // namespace kerntap::tool
