// Tidies up what a traced process leaves behind when it ends, and above all when it is killed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace kerntap::tool {

/// The process files in a trace that were written on this host. Only of these processes can kerntap
/// tell whether they are alive.
std::vector<std::filesystem::path> own_process_files(const std::filesystem::path& folder);

/// Waits, for up to two seconds, until the processes that have ended no longer look alive. A
/// process's lock on its file lasts as long as its memory, which a GPU's driver may hold for a
/// moment after the process is gone.
void wait_for_lingering_locks(const std::filesystem::path& folder);

/// A killed process leaves its progress markers in shared memory, which a reboot clears. This moves
/// them into the trace's folder. Those that cannot be moved stay where they are.
void adopt_progress_pages(const std::filesystem::path& folder);

/// The same for all of this user's traces, in case nobody was left to do it. The pages of traces
/// that are gone are removed.
void sweep_progress_pages();

/// A killed process leaves its dump buffers in the trace at their full size. This gives back their
/// unused disk space, and keeps their dumps.
void trim_dump_buffers(const std::filesystem::path& folder);

/// Saves the functions and lines of native frames into the trace. With `task`, it takes only the
/// frames of that task of a job. Throws Failure if it cannot write them.
void save_symbols(const std::filesystem::path& folder, std::optional<uint32_t> task);

}  // namespace kerntap::tool
