// Reads the text of a line of Python from its file, but only if that is surely the text that ran.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "read/symbols/site.hpp"
#include "read/trace.hpp"

namespace kerntap::read {

/// A file counts only if the whole trace was recorded on this host, and neither the file nor the
/// way to it has changed since the trace began. A compiled program's source never counts, since it
/// may have been edited between the build and the run.
class SourceText {
 public:
  explicit SourceText(const Trace& trace);

  /// The line without its indentation and with its secrets masked, or empty.
  std::string of(const Site& site);

 private:
  static constexpr size_t kMostKeptBytes = size_t{32} << 20;

  [[nodiscard]] std::vector<std::string> lines_if_unchanged(const std::string& file);

  bool ran_here_;
  int64_t start_unix_ns_;
  std::map<std::string, std::vector<std::string>> files_;
  size_t kept_bytes_ = 0;
};

}  // namespace kerntap::read
