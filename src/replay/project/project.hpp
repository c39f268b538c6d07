// Writes a capture as a small C++ project that needs no kerntap, for a bug report.
#pragma once

#include <filesystem>
#include <string>

#include "read/captures/capture.hpp"

namespace kerntap::replay {

/// The folder must be new or empty. `introduction` is printable text that opens its README. Throws
/// ReplayError, or read::TraceError if the capture's memory is damaged.
void write_project(const read::Capture& capture, const std::string& introduction,
                   const std::filesystem::path& folder);

}  // namespace kerntap::replay
