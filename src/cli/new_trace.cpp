#include "cli/new_trace.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstring>
#include <fstream>
#include <vector>

#include "cli/failure.hpp"
#include "cli/lingering_locks.hpp"
#include "cli/progress_pages.hpp"
#include "read/file.hpp"
#include "read/trace.hpp"

namespace kerntap::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const fs::path& folder, int cause) {
  throw Failure(fmt::format("{}: cannot write the trace there: {}; choose another place with -o",
                            folder.string(), std::strerror(cause)));
}

/// Returns false if something of that name exists.
bool create_private_folder(const fs::path& folder) {
  if (mkdir(folder.c_str(), S_IRWXU) == 0) {
    return true;
  }
  if (errno != EEXIST) {
    cannot_write(folder, errno);
  }
  return false;
}

}  // namespace

NewTrace::NewTrace(const std::string& path, bool force, const read::Manifest& manifest)
    : folder_(path) {
  if (path.empty()) {
    claim_free_name(manifest.command.empty() ? "env" : manifest.command.front());
  } else {
    claim(force);
  }
  manifest_ = create_file(read::Manifest::kFileName, manifest.to_json());
  flock(manifest_, LOCK_EX);
  const format::RunStatus status;
  close(create_file(format::RunStatus::kFileName,
                    {reinterpret_cast<const char*>(&status), sizeof status}));
}

NewTrace::~NewTrace() {
  close(manifest_);
}

void NewTrace::claim_free_name(const std::string& program) {
  std::string stem = fs::path(program).filename().string().substr(0, 64);
  std::ranges::replace_if(
      stem, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  for (int number = 1; !created_; ++number) {
    folder_ = fmt::format("kerntap-{}-{}", stem, number);
    created_ = create_private_folder(folder_);
  }
}

void NewTrace::claim(bool force) {
  if (!folder_.has_filename() && folder_.has_relative_path()) {
    folder_ = folder_.parent_path();  // It was typed with a slash at its end.
  }
  std::error_code error;
  fs::create_directories(folder_.parent_path(), error);  // If this fails, so does the next.
  created_ = create_private_folder(folder_);
  std::vector<fs::path> old_files;
  bool has_others = false;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, error)) {
    if (read::Trace::owns(entry.path())) {
      old_files.push_back(entry.path());
    } else {
      has_others = true;
    }
  }
  if (error) {
    cannot_write(folder_, error.value());
  }
  if (old_files.empty() && has_others) {
    throw Failure(
        fmt::format("{}: holds other files, and a trace needs a folder of its own; "
                    "choose another name with -o",
                    folder_.string()));
  }
  if (!old_files.empty() && !force) {
    throw Failure(
        fmt::format("{}: already holds a trace; replace it with --force, or choose "
                    "another name with -o",
                    folder_.string()));
  }
  wait_for_lingering_locks(folder_);
  const auto is_locked = [](const fs::path& file) {
    return fs::exists(file) && read::File(file).is_locked();
  };
  if (std::ranges::any_of(old_files, is_locked)) {
    throw Failure(
        fmt::format("{}: is still being written; choose another name with -o", folder_.string()));
  }
  adopt_progress_pages(folder_);  // Or their shared memory would stay behind.
  for (const fs::path& file : old_files) {
    if (fs::remove(file, error); error) {
      cannot_write(folder_, error.value());
    }
  }
}

int NewTrace::create_file(std::string_view name, std::string_view contents) const {
  const fs::path path = folder_ / name;
  const int opened = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (opened < 0) {
    cannot_write(folder_, errno);
  }
  // If kerntap was started with a standard stream closed, this must not take its place.
  const int file = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(opened);
  const auto at_size_limit = std::signal(SIGXFSZ, SIG_IGN);
  errno = ENOSPC;  // What a short write means.
  const bool whole = write(file, contents.data(), contents.size()) == std::ssize(contents);
  const int cause = errno;
  std::signal(SIGXFSZ, at_size_limit);
  if (!whole) {
    discard();
    cannot_write(folder_, cause);
  }
  return file;
}

void NewTrace::note_ending(const Ending& ending) const {
  using format::RunStatus;
  const RunStatus status{.pid = static_cast<uint32_t>(ending.pid),
                         .exit_code = static_cast<uint32_t>(ending.exit_code),
                         .signal = static_cast<uint32_t>(ending.signal),
                         .taker = ending.taker};
  // Only its front, since processes that outlive the program may be counting in the rest.
  std::fstream(folder_ / RunStatus::kFileName, std::ios::in | std::ios::out | std::ios::binary)
      .write(reinterpret_cast<const char*>(&status), offsetof(RunStatus, stop_errno));
}

void NewTrace::note_repeat() const {
  note_ending({});
  std::ofstream lines(folder_ / format::kRepeatsFileName, std::ios::app);
  if (!(lines << read::now_unix_ns() << '\n' << std::flush)) {
    cannot_write(folder_, errno);
  }
}

void NewTrace::discard() const {
  std::error_code ignored;
  fs::remove(folder_ / read::Manifest::kFileName, ignored);
  fs::remove(folder_ / format::RunStatus::kFileName, ignored);
  if (created_) {
    fs::remove(folder_, ignored);
  }
}

}  // namespace kerntap::cli
