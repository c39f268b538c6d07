// Processes and ranks, in printable words.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "read/ending.hpp"
#include "render/value.hpp"

namespace kerntap::render {

/// "rank 2" in a job, and else "pid 4711".
std::string worker_text(const read::Process& process);

/// "process 4711", or in a job "process 4711 of rank 2 on node3".
std::string process_text(const read::Process& process);

/// Its program's file, without the folder.
std::string program_name(const read::Process& process);

/// Sorted numbers as "0-3, 7", cut if that is long.
std::string runs_text(std::span<const uint32_t> numbers);

Record ending_record(const read::Ending& ending);

}  // namespace kerntap::render
