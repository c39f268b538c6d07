// Waits until a program that has ended no longer looks alive to the readers of its trace.
#pragma once

#include <filesystem>

namespace kerntap::tool {

/// A process's lock on its file ends with its memory, which a GPU's driver may hold for a moment
/// after the process is gone. Until then it seems alive. This waits for that, up to two seconds.
void wait_for_lingering_locks(const std::filesystem::path& folder);

}  // namespace kerntap::tool
