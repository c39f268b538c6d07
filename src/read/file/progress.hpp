// What shows that launches have finished, where their outcomes are missing.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_set>
#include <vector>

#include "read/process.hpp"

namespace kerntap::read {

/// What a process's progress markers say.
struct Markers {
  std::vector<uint64_t> passed;   ///< The ids of the last launches whose markers were passed.
  std::map<uint64_t, bool> busy;  ///< By stream, whether it has markers still to pass.
};

/// Empty if it has none, or they are gone.
Markers read_markers(const Process& process);

/// The ids of launches that a wait or a marker has shown to be finished, with all before them on
/// their streams. Older statements than the last 65,536 of a thread are left out.
std::unordered_set<uint64_t> finished_launches(const Process& process);

}  // namespace kerntap::read
