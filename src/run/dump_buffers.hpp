// A process that is killed leaves its dump buffers in the trace at their full size.
#pragma once

#include <filesystem>

namespace kerntap::tool {

/// Gives back the disk space of the dump buffers that dead processes left in a trace, and keeps
/// their dumps.
void trim_dump_buffers(const std::filesystem::path& folder);

}  // namespace kerntap::tool
