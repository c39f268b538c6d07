// What `run` prints on standard error, while the program runs and after it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <future>
#include <optional>

#include "cli/options/captures.hpp"
#include "cli/options/topics.hpp"
#include "features/report/report.hpp"
#include "output/style.hpp"
#include "run/child.hpp"
#include "run/recording.hpp"

namespace kerntap::tool {

struct RunOptions {
  RecordOptions record;
  CaptureOptions captures;
  std::vector<std::string> command;
  Style style;
  View view = View::kKernel;
  std::optional<int64_t> hang_after_ns;
  uint64_t repeat = 1;
  std::optional<Topics> live;
  bool quiet = false;
};

class RunOutput {
 public:
  using Ended = std::shared_future<void>;

  /// A job's `task` follows only its own processes.
  RunOutput(std::filesystem::path folder, const RunOptions& options, std::optional<uint32_t> task)
      : folder_(std::move(folder)), options_(options), task_(task) {}

  // These go on until the program has ended.
  void print_live(const Ended& ended) const;
  void print_hangs(const Ended& ended) const;
  /// Says once that a process's file has reached its limit or can no longer be written.
  void print_full_file(const Ended& ended) const;

  void print_summary() const;

  /// Prints the blame if a program crashed, a device faulted, or a bad end found launches in
  /// flight. In a job it is printed once: by the first task that fails by itself, or else by the
  /// last.
  void print_blame(const Ending& ending, bool is_last) const;

 private:
  std::filesystem::path folder_;
  const RunOptions& options_;
  std::optional<uint32_t> task_;
};

}  // namespace kerntap::tool
