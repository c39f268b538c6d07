// Copies the file of a process that is still writing it.
#pragma once

#include <filesystem>

#include "read/process.hpp"

namespace kerntap::tool {

/// Writes a file of the same name into `folder`. It has what the process's last update saw, less
/// what has been written over since. Throws Failure if it cannot.
void save_snapshot(const read::Process& process, const std::filesystem::path& folder);

}  // namespace kerntap::tool
