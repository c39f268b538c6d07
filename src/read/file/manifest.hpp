// Reads and writes kerntap-trace.json, the file that marks a folder as a trace.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "read/support/interval.hpp"

namespace kerntap::read {

/// The file that marks a folder as a trace and says how it was asked for.
struct Manifest {
  static constexpr const char* kFileName = "kerntap-trace.json";

  /// Nothing if the file is missing or damaged. Throws TraceError if its format is newer.
  static std::optional<Manifest> load(const std::filesystem::path& folder);

  [[nodiscard]] std::string to_json() const;

  /// The command as a trace stores it, without its credentials.
  [[nodiscard]] std::vector<std::string> masked_command() const;

  int64_t start_unix_ns = 0;  ///< Time zero of the trace.
  std::string directory;
  std::string host;    ///< Where it was made. Empty if unknown.
  std::string job;     ///< What the launcher calls the job whose tasks share it. Empty for none.
  uint32_t tasks = 0;  ///< How many that job has.
  std::string cpu;     ///< The processor's model. Empty if unknown.
  /// Empty for `kerntap env`. Both `to_json` and `load` mask the credentials in it.
  std::vector<std::string> command;
  std::vector<std::string> taps;
  std::vector<std::string> only;
  std::optional<int32_t> level;  ///< The highest that is recorded.
  bool light = false;
  bool paused = false;  ///< Whether processes start so.
  bool pinpoint = false;
  bool stacks = false;

  /// A trace that `kerntap time` has saved stands only for the launches that it had timed.
  struct Excerpt {
    std::string source;  ///< The job's trace.
    Interval issue_times{};
  };
  std::optional<Excerpt> excerpt;
};

}  // namespace kerntap::read
