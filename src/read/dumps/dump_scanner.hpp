// Reads a process's dump records from its file, and from the buffers that lie beside the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "format/dumps.hpp"
#include "format/records.hpp"
#include "read/file/lane_cursor.hpp"

namespace kerntap::read {

class Process;

/// The dump buffers that lie beside a process's file.
std::vector<std::filesystem::path> dump_buffers_of(const std::filesystem::path& file);

/// Goes through a process's dumps in the order that they were made: those in its file, and then
/// those that a crash or a hang has left in a buffer.
class DumpScanner {
 public:
  /// All but the first may be empty. A dump's time is when it was collected.
  struct Visitors {
    std::function<void(const format::Dump&, int64_t time_ns)> dump;
    std::function<void(const format::DumpTicketRecord&)> ticket;
    std::function<void(const format::DumpGridRecord&)> grid;
  };

  explicit DumpScanner(const Process& process) : process_(process) {}

  /// A later call visits only what is new in the file, but may visit the buffers' dumps again.
  void scan(const Visitors& visitors);

  /// The dumps that found no room in those buffers.
  [[nodiscard]] uint64_t lost_in_buffers() const { return lost_in_buffers_; }
  [[nodiscard]] uint64_t damaged_bytes() const { return damaged_bytes_; }

 private:
  const Process& process_;
  std::optional<LaneCursor> cursor_;
  uint64_t damaged_bytes_ = 0;
  uint64_t lost_in_buffers_ = 0;
};

}  // namespace kerntap::read
