// Writes a capture as a small C++ project that needs no kerntap, for a bug report.
#pragma once

#include <filesystem>
#include <string>

#include "read/captures/capture.hpp"

namespace kerntap::replay {

/// The folder must be new or empty. `title` is printable text that names the launch. Throws
/// ReplayError, or read::TraceError if the capture's memory is damaged.
void write_project(const read::Capture& capture, const std::string& title,
                   const std::filesystem::path& folder);

}  // namespace kerntap::replay
