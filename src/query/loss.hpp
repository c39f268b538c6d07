#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "read/dumps/dump_index.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// A stretch in which a tap recorded nothing, or less than it should. It lasts to the process's
/// end.
struct Gap {
  uint32_t pid;
  const read::Process* process = nullptr;  ///< Null if only its pid is known.
  read::Note note;
};

/// What the program did wrong in its marks and dumps.
struct Mistakes {
  uint64_t unmatched_ends = 0;
  uint64_t null_names = 0;
  uint64_t bad_numbers = 0;
  uint64_t too_deep = 0;
  std::vector<read::DumpMistake> in_dumps;
};

/// All that a trace is known to lack.
struct Loss {
  uint64_t launches = 0;
  uint64_t outcomes = 0;
  uint64_t ranges = 0;
  uint64_t catalog_records = 0;
  uint64_t driver_dropped = 0;
  uint64_t memory_records = 0;
  uint64_t events = 0;
  uint64_t host_calls = 0;
  uint64_t dumps = 0;  ///< One thread's call is one dump.
  uint64_t dumps_past_buffer = 0;
  uint64_t launches_with_unread_dumps = 0;
  uint64_t overwritten = 0;  ///< Launches that made room for newer ones.
  bool is_light = false;     ///< Whether they were meant to, because of light mode.
  uint64_t filtered = 0;     ///< Left out on request.
  uint64_t pauses = 0;
  uint64_t cut_bytes = 0;
  uint64_t damaged_bytes = 0;
  uint64_t unreadable_files = 0;
  std::vector<uint32_t> missing_tasks;  ///< Those of the job that have not joined its trace.
  std::set<int> causes;  ///< What stopped recorders: errno values, and format::kReachedMaxSize.
  std::set<int> overwriting_causes;  ///< The same for what made them write over older launches.
  std::vector<Gap> gaps;
  Mistakes mistakes;
};

/// What made a process's recorder write over older launches, as in Loss::overwriting_causes. It is
/// 0 if nothing did, or if a file of light mode has only reached the size that it is meant to have.
int overwriting_cause(const format::FileHeader& header);

/// Call it after reading the launches, which is when damage among them comes to light.
Loss measure_loss(const read::Trace& trace);

}  // namespace kerntap::tool
