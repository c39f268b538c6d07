#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "format/side_files.hpp"
#include "record/mapping.hpp"
#include "record/process_file.hpp"

namespace kerntap::record {

/// The process's ProgressPage, and the link to it in the trace.
class ProgressFile {
 public:
  explicit ProgressFile(const ProcessFile& file);

  /// Null if it could not be made, which sets errno to the cause.
  [[nodiscard]] format::ProgressPage* page() const;

  /// See kerntap_recorder_marker and kerntap_recorder_write_progress.
  size_t issue_marker(uint32_t stream, size_t& place, uint64_t launch);
  void write_progress();

  /// Puts a copy in place of the link, and gives the shared memory's name back. The page stays
  /// mapped.
  void settle() const;

 private:
  std::optional<size_t> slot_for(uint32_t stream, std::atomic_ref<size_t> place);

  std::string shared_path_;
  std::string link_path_;
  Mapping page_;
  int cause_ = 0;
  std::mutex mutex_;
  size_t next_slot_ = 0;
  std::vector<uint64_t> written_;  ///< By slot, the last launch that went into the trace.
};

}  // namespace kerntap::record
