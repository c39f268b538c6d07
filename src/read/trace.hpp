// Opens a trace's folder. All reading starts here.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/side_files.hpp"
#include "read/file/manifest.hpp"
#include "read/file/process_copies.hpp"
#include "read/file/tasks.hpp"
#include "read/process.hpp"
#include "read/support/meter.hpp"

namespace kerntap::read {

/// A process that ran without the BLAS tap.
struct Untapped {
  uint32_t pid = 0;
  std::string cause;
};

/// A trace's folder and its processes, as of the last `update`. All times in it are nanoseconds
/// since its start.
class Trace {
 public:
  /// Throws TraceError if `folder` is no trace, or one that this build cannot read. With
  /// `only_task`, it has only the processes of that task of a job.
  explicit Trace(std::filesystem::path folder, std::optional<uint32_t> only_task = std::nullopt);

  /// A file with a line for each program that `kerntap run` saw end: the Unix time in nanoseconds.
  static constexpr std::string_view kExitsFileName = "exits.txt";

  /// Whether a file of this name is one of a trace's own.
  static bool owns(const std::filesystem::path& file);

  /// Catches up with a trace that is still being written.
  void update();

  /// Whether more may come: `kerntap run` or a traced process is alive, or none has started yet.
  [[nodiscard]] bool growing() const { return growing_; }

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const std::optional<Manifest>& manifest() const { return manifest_; }
  [[nodiscard]] int64_t start_unix_ns() const { return start_unix_ns_.value_or(0); }
  /// When the last update began.
  [[nodiscard]] int64_t updated_ns() const {
    return format::wrapping_sub(updated_unix_ns_, start_unix_ns());
  }

  /// In the order in which they started.
  [[nodiscard]] const std::vector<std::unique_ptr<Process>>& processes() const {
    return processes_;
  }

  /// Whether any process is one of several ranks.
  [[nodiscard]] bool has_ranks() const;

  /// Whether `kerntap run` started the program. If `kerntap env` made the trace, nothing says when
  /// the program began or how it ended.
  [[nodiscard]] bool was_made_by_run() const { return manifest() && !manifest()->command.empty(); }

  /// Whether `kerntap time` saved it. See Manifest::Excerpt.
  [[nodiscard]] bool is_excerpt() const { return manifest() && manifest()->excerpt; }

  /// How often `run --repeat` started the program, and in which of those a process began, from 0.
  [[nodiscard]] size_t runs() const { return repeats_unix_ns_.size() + 1; }
  [[nodiscard]] size_t run_of(const Process& process) const;
  [[nodiscard]] int64_t run_start_ns(size_t run) const {
    return run == 0 ? 0 : format::wrapping_sub(repeats_unix_ns_.at(run - 1), start_unix_ns());
  }

  /// When the run's program ended, or the last rank of its job. Nothing if the trace does not say.
  [[nodiscard]] std::optional<int64_t> run_end_ns(size_t run) const;

  /// Why some of the native frames that were asked for had only an address.
  [[nodiscard]] std::set<std::string> site_problems() const;

  /// Process files without a whole header.
  [[nodiscard]] const std::vector<std::filesystem::path>& unreadable() const { return unreadable_; }

  [[nodiscard]] std::set<std::string> dump_labels() const;

  /// These read afresh. A status that is missing or damaged is all zeros.
  [[nodiscard]] std::vector<Untapped> untapped() const;
  [[nodiscard]] format::RunStatus run_status() const;
  [[nodiscard]] bool was_told_to_stop() const;  ///< In a job, each task's status says that.
  [[nodiscard]] std::vector<Task> tasks() const { return TaskFile(folder_).tasks(); }

 private:
  void open_new_processes();
  [[nodiscard]] std::vector<int64_t> read_times(std::string_view file_name) const;

  std::filesystem::path folder_;
  std::optional<uint32_t> only_task_;
  std::optional<Manifest> manifest_;
  std::shared_ptr<CallSites> call_sites_;
  std::optional<int64_t> start_unix_ns_;
  int64_t updated_unix_ns_ = 0;
  bool growing_ = false;
  std::vector<int64_t> repeats_unix_ns_;  ///< In order, as are the exits.
  std::vector<int64_t> exits_unix_ns_;
  std::set<std::filesystem::path> opened_;
  std::set<ProcessIdentity> known_;
  std::vector<std::unique_ptr<Process>> processes_;
  std::vector<std::filesystem::path> unreadable_;
};

/// The wall clock.
int64_t now_unix_ns();

}  // namespace kerntap::read
