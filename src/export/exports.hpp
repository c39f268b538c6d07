// A trace in other tools' formats. docs/export.md describes both.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string_view>

#include "query/selection.hpp"

namespace kerntap::tool {

/// Streams Perfetto's protobuf. Returns how many dependencies got no arrow.
uint64_t write_perfetto(Selection& selection, std::function<void(std::string_view)> sink);

/// It has SQLite's cause alone.
class DatabaseError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Fills an empty file. Throws DatabaseError.
void write_sqlite(Selection& selection, const std::filesystem::path& file);

}  // namespace kerntap::tool
