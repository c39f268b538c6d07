// Writes a command's results to standard output, and its remarks to standard error.
#pragma once

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "output/document.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// Prints a document on standard output, at the terminal's width. A format that has no place for
/// the document's notices leaves them to standard error.
void print_document(const Document& document, const Style& style);

/// The same, but to a sink, and at the style's own width.
void print_document(const Document& document, const Style& style, const Sink& sink);

/// The style with the width of standard output, for a document that lays out lines of its own.
Style at_terminal_width(Style style);

/// Writes and flushes. Throws Failure if it cannot.
void write_to(std::FILE* stream, std::string_view text);

/// The same without the flush.
void buffer_to(std::FILE* stream, std::string_view text);

/// Prints "kerntap: " and the message on standard error, as one line of plain text.
void tell(std::string_view message);
void tell(const std::vector<std::string>& messages);

/// Says that the device times were not taken, if the trace was recorded in light mode.
void tell_of_light_mode(const read::Trace& trace);

/// Says what the trace lacks, if anything. The trace must have been read to its end.
void tell_loss(const read::Trace& trace);

/// Says why some call sites have only an address, if any has.
void tell_problems(const read::Trace& trace);

/// COLUMNS if it is set, else the width of the terminal that `stream` is, else 120.
size_t terminal_width(std::FILE* stream);

}  // namespace kerntap::tool
