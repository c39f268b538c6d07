// A process that is killed leaves its progress markers in shared memory, which a reboot clears.
#pragma once

#include <filesystem>

namespace kerntap::tool {

/// Moves the markers of the trace's dead processes into its folder. If it cannot, they stay.
void adopt_progress_pages(const std::filesystem::path& folder);

}  // namespace kerntap::tool
