// A process's launches are read in parts, so that several cores can share one file and a command
// can skip what it does not need.
//
// A part lies between two cuts. A cut is a time, and divides each lane at its first launch or
// beginning from that time on that is inside no device work, since a work is added up as a whole.
// The reader of a part starts at the last chunk before the cut that stands alone. A file in format
// 1 has no such chunks, and is always one part.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "read/process.hpp"

namespace kerntap::read {

/// The times of two cuts, in nanoseconds since the start of the trace.
struct Window {
  int64_t from_ns = INT64_MIN;
  int64_t to_ns = INT64_MAX;

  bool operator==(const Window&) const = default;
};

/// It has the launches that were issued between its cuts, and the ranges that ended between them.
struct Part {
  Process* process = nullptr;
  Window window;

  /// Whether no earlier part, or no later one, of its process is being read. The first part also
  /// has the ranges that ended shortly before it, and the last has those that it leaves open.
  bool is_first = true;
  bool is_last = true;
};

/// Cuts a part into smaller ones, in order of time, each with about `bytes` of launches, where a
/// launch counts as at least 16 bytes. The cuts depend only on the file, so that results do not
/// depend on the number of cores.
std::vector<Part> split(const Part& whole, size_t bytes = size_t{2} << 20);

/// About how many bytes its launches take. That is how far the meter goes when they are read.
uint64_t bytes_of(const Part& part);

/// Whether the functions below can give anything but the whole process.
bool can_seek(const Process& process);

/// A window that has all the launches that were issued at `time_ns` or later.
Window window_from(const Process& process, int64_t time_ns);

/// A time from which on the process issued at least `count` launches, or else INT64_MIN.
int64_t time_of_latest(const Process& process, size_t count);

/// A window that has all the launches that started within those times. A launch without a start
/// counts by when it was issued.
Window window_of_starts(const Process& process, std::optional<int64_t> from_ns,
                        std::optional<int64_t> to_ns);

/// The end of a process, from well before the first launch that failed, has no outcome or is a CPU
/// launch that never ended. Every earlier launch that waited for an outcome got a successful one.
/// It always has the process's last few thousand launches.
Part unsettled_part(Process& process);

}  // namespace kerntap::read
