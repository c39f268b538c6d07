#include "run/folder/trace_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <vector>

#include "read/file/file.hpp"
#include "read/trace.hpp"
#include "run/leftovers.hpp"

namespace kerntap::tool {
namespace {

namespace fs = std::filesystem;

struct Contents {
  std::vector<fs::path> of_trace;
  bool has_others = false;
};

Contents contents_of(const fs::path& folder) {
  Contents contents;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (read::Trace::owns(entry.path())) {
      contents.of_trace.push_back(entry.path());
    } else if (entry.path().filename() != format::kJobLockName) {
      contents.has_others = true;
    }
  }
  if (error) {
    cannot_write(folder, error.value());
  }
  return contents;
}

}  // namespace

void cannot_write(const fs::path& folder, int cause) {
  throw Failure(fmt::format("{}: cannot write the trace there: {}; choose another place with -o",
                            folder.string(), std::strerror(cause)));
}

bool create_private_folder(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);  // If this fails, so does the next.
  if (mkdir(folder.c_str(), S_IRWXU) == 0) {
    return true;
  }
  if (errno != EEXIST) {
    cannot_write(folder, errno);
  }
  return false;
}

bool is_vacant(const fs::path& folder) {
  const Contents contents = contents_of(folder);
  return contents.of_trace.empty() && !contents.has_others;
}

void vacate(const fs::path& folder, bool force) {
  const auto [old_files, has_others] = contents_of(folder);
  if (old_files.empty() && has_others) {
    throw FolderTaken(
        fmt::format("{}: holds other files, and a trace needs a folder of its own; "
                    "choose another name with -o",
                    folder.string()));
  }
  if (!old_files.empty() && !force) {
    const bool is_of_job = fs::exists(folder / format::TaskStatus::kFileName);
    throw FolderTaken(
        fmt::format("{}: already holds a trace{}; replace it with --force, or choose "
                    "another name with -o",
                    folder.string(), is_of_job ? ", of another job" : ""));
  }
  wait_for_lingering_locks(folder);
  const auto is_locked = [](const fs::path& file) {
    return fs::exists(file) && read::File(file).is_locked();
  };
  if (read::TaskFile(folder).is_any_running() || std::ranges::any_of(old_files, is_locked)) {
    throw FolderTaken(
        fmt::format("{}: is still being written; choose another name with -o", folder.string()));
  }
  adopt_progress_pages(folder);  // Or their shared memory would stay behind.
  for (const fs::path& file : old_files) {
    std::error_code error;
    if (fs::remove(file, error); error) {
      cannot_write(folder, error.value());
    }
  }
}

int open_private(const fs::path& file, int flags) {
  const int opened = open(file.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (opened < 0) {
    return opened;
  }
  const int moved = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(opened);
  return moved;
}

bool write_whole(int file, std::string_view bytes, uint64_t offset) {
  const auto at_size_limit = std::signal(SIGXFSZ, SIG_IGN);
  errno = ENOSPC;  // What a short write means.
  const bool whole =
      pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset)) == std::ssize(bytes);
  std::signal(SIGXFSZ, at_size_limit);
  return whole;
}

FolderLock::FolderLock(const fs::path& folder)
    : path_(folder / format::kJobLockName), is_held_(mkdir(path_.c_str(), S_IRWXU) == 0) {
  if (!is_held_ && errno != EEXIST) {
    cannot_write(folder, errno);
  }
}

FolderLock::~FolderLock() {
  if (is_held_) {
    rmdir(path_.c_str());
  }
}

}  // namespace kerntap::tool
