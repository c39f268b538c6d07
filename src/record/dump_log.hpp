// Writes the values that kernels dump into the process's dump lane.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "format/dumps.hpp"
#include "record/file/lane.hpp"
#include "record/file/mapping.hpp"

namespace kerntap::record {

/// The process's dumps, for any thread. It counts those that the file has no room for.
class DumpLog {
 public:
  explicit DumpLog(ProcessFile& file) : file_(file), lane_(file, format::LaneKind::kDumps, 0) {}

  /// Records which launch a ticket or grid id belongs to, so that the reader can match dumps to
  /// launches. Returns false if the file has no room.
  template <typename Record>
  bool add(const Record& record) {
    const std::scoped_lock lock(mutex_);
    return append(record);
  }

  /// Copies records from a device's buffer. See format::scan_dumps.
  size_t collect(std::string_view records, uint32_t epoch, size_t from, bool past_gaps);

  /// Writes `count` packed values from the host, under a header that has their kind, type, line,
  /// row length and launch.
  void add_values(kerntap_dump_header header, std::string_view label, std::string_view file,
                  const char* values, uint64_t count);

  /// Maps a new buffer that lies in the trace, where it outlasts a crash. Null on failure.
  char* add_buffer(size_t bytes);

  /// Removes the files of the buffers that hold nothing. They stay mapped.
  void remove_idle_buffers();

 private:
  struct Buffer {
    std::string path;
    Mapping mapping;
  };

  template <typename Record>
  bool append(const Record& record) {
    const bool has_room = lane_.make_room(Lane::room_for(record));
    if (has_room) {
      lane_.append(record);
    }
    return has_room;
  }

  ProcessFile& file_;
  std::mutex mutex_;
  Lane lane_;
  std::vector<Buffer> buffers_;
};

}  // namespace kerntap::record
