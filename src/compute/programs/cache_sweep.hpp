// Keeps the disk cache within its size, at a cost that does not grow with the number of its files.
//
// Each new entry pays for a look at a fixed number of the folder's files. A small folder is seen
// whole, and loses exactly its least recently used entries. In a larger one, each look continues
// where the last one stopped, and a state file in the folder adds up the sizes from lap to lap.
// While that total is over the limit, each look deletes the oldest of the entries that it saw.
//
// Processes share the state without a lock. An update that is lost, a damaged state, or files that
// someone else adds or deletes make the total wrong only until the next lap has ended.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace kerntap::compute {

/// The name of the file for a key with that hash. The name has a suffix while the file is being
/// written.
std::string cache_entry_name(uint64_t hash);

/// Call it after each new entry. It deletes only entries, since the folder may hold other files.
void sweep_cache(const std::filesystem::path& folder, uint64_t limit_bytes, uint64_t added_bytes);

}  // namespace kerntap::compute
