// A trace in other tools' formats. docs/export.md describes them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "output/style.hpp"
#include "query/selection.hpp"

namespace kerntap::tool {

/// Streams Perfetto's protobuf. Returns how many dependencies got no arrow.
uint64_t write_perfetto(const Selection& selection, Sink sink);

/// Writes a line for each stack, with its device time. Returns remarks on what those lack.
std::vector<std::string> write_folded(const Selection& selection, const Sink& sink);

/// Its message is SQLite's own, and does not name the file.
class DatabaseError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Fills an empty file. Throws DatabaseError.
void write_sqlite(const Selection& selection, const std::filesystem::path& file);

}  // namespace kerntap::tool
