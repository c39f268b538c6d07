#include "run/folder/new_trace.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <fstream>
#include <thread>

#include "read/trace.hpp"
#include "run/failure.hpp"
#include "run/folder/kinship.hpp"
#include "run/folder/trace_folder.hpp"

namespace kerntap::tool {
namespace {

namespace fs = std::filesystem;

/// A job's first task creates these as empty files.
constexpr std::array kJobFiles = {format::TaskStatus::kFileName, format::kSummaryTurnFileName,
                                  format::kBlameTurnFileName, format::kLimitTurnFileName};

/// How long a node that may be new in an elastic job waits for the older nodes to start its round.
constexpr std::chrono::seconds kWaitForOlderNodes(5);

/// Whether the job may have done work that a refusal would end. In an elastic job of several nodes,
/// a task can never know that it has not.
bool may_be_under_way(const std::filesystem::path& folder, const Job& job) {
  return job.restarts > 0 || (job.elastic && job.elastic->nodes > 1) ||
         kinship_with(folder, job) != Kinship::kNone;
}

/// The program's name, as a part of a folder's name that needs no quotes.
std::string folder_stem(const fs::path& program) {
  std::string stem = program.filename().string().substr(0, 64);
  std::ranges::replace_if(
      stem, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  return stem;
}

/// Adds a line to a file of Unix times. Returns the errno of a failure, or 0.
int append_present_time(const fs::path& path) {
  const int file = open_private(path, O_WRONLY | O_CREAT | O_APPEND);
  // With O_APPEND, Linux ignores the offset.
  const bool written = file >= 0 && write_whole(file, fmt::format("{}\n", read::now_unix_ns()), 0);
  const int cause = written ? 0 : errno;
  close(file);
  return cause;
}

}  // namespace

NewTrace::NewTrace(const std::string& path, bool force, const read::Manifest& manifest,
                   const std::optional<Job>& job)
    : folder_(path) {
  if (!folder_.has_filename() && folder_.has_relative_path()) {
    folder_ = folder_.parent_path();  // It was typed with a slash at its end.
  }
  if (job) {
    join(*job, force, manifest);
    return;
  }
  if (path.empty()) {
    const std::string stem = folder_stem(manifest.command.empty() ? "env" : manifest.command[0]);
    for (int number = 1; !created_; ++number) {
      folder_ = fmt::format("kerntap-{}-{}", stem, number);
      created_ = create_private_folder(folder_);
    }
  } else {
    created_ = create_private_folder(folder_);
    vacate(folder_, force);
  }
  manifest_ = create_files(manifest);
  flock(manifest_, LOCK_EX);
}

NewTrace::~NewTrace() {
  close(manifest_);
}

void NewTrace::join(const Job& job, bool force, read::Manifest manifest) {
  manifest.job = job.name;
  manifest.tasks = job.tasks;
  if (folder_.empty()) {
    join_numbered("kerntap-" + job.name, job, manifest);
    return;
  }
  try {
    join_folder(job, force, manifest, false);
  } catch (const FolderTaken&) {
    if (!may_be_under_way(folder_, job)) {
      throw;
    }
    const std::string wanted = folder_;
    join_numbered(wanted, job, manifest);
    warning_ =
        fmt::format("{} is taken, so rank {} records into {}", wanted, job.task, folder_.string());
  }
}

void NewTrace::join_numbered(const std::string& stem, const Job& job,
                             const read::Manifest& manifest) {
  // The tasks must come to the same name by themselves, whichever programs they run.
  for (int number = 1; !slot_; ++number) {
    folder_ = fmt::format("{}-{}", stem, number);
    join_folder(job, false, manifest, true);
  }
}

void NewTrace::join_folder(const Job& job, bool force, const read::Manifest& manifest,
                           bool only_if_free) {
  using namespace std::chrono_literals;
  create_private_folder(folder_);
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!(slot_ = TaskSlot::claim(folder_, job))) {
    if (job.elastic && std::chrono::steady_clock::now() < began_ + kWaitForOlderNodes &&
        kinship_with(folder_, job) != Kinship::kNone) {
      // The older nodes may yet start this round, or the rank's last worker may yet end.
      std::this_thread::sleep_for(20ms);
      continue;
    }
    const FolderLock lock(folder_);
    if (!lock.is_held()) {
      if (std::chrono::steady_clock::now() > deadline) {
        throw Failure(lock.path().string() +
                      ": a task died while it made this trace; remove that, or choose another "
                      "name with -o");
      }
      std::this_thread::sleep_for(10ms);
      continue;
    }
    slot_ = TaskSlot::claim(folder_, job);
    if (slot_ || (only_if_free && !is_vacant(folder_))) {
      return;
    }
    // An elastic job's earlier rounds are never replaced.
    vacate(folder_, force && kinship_with(folder_, job) != Kinship::kAwaited);
    for (const std::string_view name : kJobFiles) {
      close(create_file(name, ""));
    }
    close(create_files(manifest));
    // The slot is claimed before the lock is released, or another job could take the trace for one
    // that is over.
    slot_ = TaskSlot::claim(folder_, job);
    if (!slot_) {
      cannot_write(folder_, EBUSY);
    }
    return;
  }
}

int NewTrace::create_files(const read::Manifest& manifest) const {
  const format::RunStatus status;
  close(create_file(format::RunStatus::kFileName,
                    {reinterpret_cast<const char*>(&status), sizeof status}));
  // The manifest comes last, since a job's tasks join as soon as it is there.
  return create_file(read::Manifest::kFileName, manifest.to_json());
}

int NewTrace::create_file(std::string_view name, std::string_view contents) const {
  const int file = open_private(folder_ / name, O_WRONLY | O_CREAT | O_EXCL);
  if (file < 0) {
    cannot_write(folder_, errno);
  }
  if (!write_whole(file, contents, 0)) {
    const int cause = errno;
    discard();
    cannot_write(folder_, cause);
  }
  return file;
}

void NewTrace::note_ending(const Ending& ending) const {
  if (ending.pid != 0) {
    // If the disk is full, readers take the run to end with its last launch.
    append_present_time(folder_ / read::Trace::kExitsFileName);
  }
  if (slot_) {
    slot_->note_ending(ending);
    return;
  }
  if (ending.was_told_to_stop) {
    close(open_private(folder_ / format::kStoppedFileName, O_WRONLY | O_CREAT));
  }
  using format::RunStatus;
  const RunStatus status{.pid = static_cast<uint32_t>(ending.pid),
                         .exit_code = static_cast<uint32_t>(ending.exit_code),
                         .signal = static_cast<uint32_t>(ending.signal),
                         .taker = ending.taker};
  // Only the front is written, since processes that outlive the program may be counting in the
  // rest.
  std::fstream(folder_ / RunStatus::kFileName, std::ios::in | std::ios::out | std::ios::binary)
      .write(reinterpret_cast<const char*>(&status), offsetof(RunStatus, stop_errno));
}

void NewTrace::note_repeat() const {
  note_ending({});
  if (const int cause = append_present_time(folder_ / format::kRepeatsFileName); cause != 0) {
    cannot_write(folder_, cause);
  }
}

void NewTrace::discard() const {
  if (slot_) {
    return;  // The trace belongs to the other tasks too.
  }
  std::error_code ignored;
  for (const std::string_view name : kJobFiles) {
    fs::remove(folder_ / name, ignored);
  }
  fs::remove(folder_ / read::Manifest::kFileName, ignored);
  fs::remove(folder_ / format::RunStatus::kFileName, ignored);
  if (created_) {
    fs::remove(folder_, ignored);
  }
}

}  // namespace kerntap::tool
