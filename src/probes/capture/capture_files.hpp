// Writes a capture's own file, and the file of blocks that a process's captures share.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "format/captures/blocks.hpp"

namespace kerntap::probes {

/// Ends a capture, but never the program's launch. Its message is a clause that gives the reason.
class Refused : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A size for a message, such as "60,000 bytes" or "1,200 MB".
std::string size_text(uint64_t bytes);

/// The files of one capture. Its functions throw Refused. The descriptor that it holds is closed
/// with it, so the program cannot close that by mistake later.
class CaptureFiles {
 public:
  explicit CaptureFiles(uint64_t launch);
  CaptureFiles(const CaptureFiles&) = delete;
  CaptureFiles& operator=(const CaptureFiles&) = delete;
  ~CaptureFiles();

  /// Checks that the disk has room for that many more bytes, and still has some left for the trace.
  void require_room(uint64_t bytes) const;

  /// Stores a block that is not all zeros, unless an equal one is stored. Any thread may call it.
  capture::Block store(uint64_t index, std::string_view bytes,
                       capture::Compressor& compressor) const;

  /// Stores bytes from the host's memory, such as code.
  [[nodiscard]] capture::Contents store(std::string_view bytes) const;

  /// Adds the Start or the End to the capture's own file.
  void append_entry(std::string_view payload);

 private:
  std::string path_;
  std::string blocks_path_;
  int blocks_ = -1;
  uint64_t written_bytes_ = 0;
};

}  // namespace kerntap::probes
