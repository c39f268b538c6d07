#include "run/leftovers.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

#include "format/side_files.hpp"
#include "read/dumps/dump_scanner.hpp"
#include "read/error.hpp"
#include "read/file/file.hpp"
#include "read/process.hpp"
#include "read/support/this_host.hpp"
#include "read/symbols/saved_symbols.hpp"
#include "read/trace.hpp"
#include "run/failure.hpp"
#include "run/folder/trace_folder.hpp"

namespace kerntap::tool {
namespace {

namespace fs = std::filesystem;
using format::ProgressPage;

/// Whether the file is still locked although its process is gone.
bool lingers(const fs::path& file) {
  try {
    const auto header =
        read::File(file).is_locked() ? read::Process::read_header(file) : std::nullopt;
    return header && kill(static_cast<pid_t>(header->pid), 0) != 0 && errno == ESRCH;
  } catch (const read::TraceError&) {
    return false;  // Whoever reads the file will say so.
  }
}

/// Replaces a link to a progress page in shared memory by the page itself.
void adopt(const fs::path& link) {
  const fs::path file = fs::path(link).replace_extension();
  const auto header = read::Process::read_header(file);
  const fs::path shared = fs::read_symlink(link);
  // A trace may come from anyone, so only the name that its recorder would give is ever removed.
  if (!header || read::File(file).is_locked() ||
      shared != ProgressPage::shared_path(header->pid, header->start_unix_ns)) {
    return;
  }
  const fs::path copy = link.string().append(ProgressPage::kFileSuffix);
  if (!fs::is_symlink(shared) && fs::file_size(shared) == sizeof(ProgressPage)) {
    fs::remove(copy);
    fs::copy_file(shared, copy);
    fs::rename(copy, link);
    fs::remove(shared);
    fs::remove(shared.string().append(ProgressPage::kBackLinkSuffix));
  }
}

}  // namespace

std::vector<fs::path> own_process_files(const fs::path& folder) {
  const std::string host = read::this_host_name();
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (read::Process::is_file_of(host, entry.path()) && entry.is_regular_file(ignored)) {
      files.push_back(entry.path());
    }
  }
  return files;
}

void wait_for_lingering_locks(const fs::path& folder) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  for (const fs::path& file : own_process_files(folder)) {
    while (lingers(file) && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(2ms);
    }
  }
}

void adopt_progress_pages(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    try {
      if (entry.path().extension() == ProgressPage::kFileSuffix && entry.is_symlink()) {
        adopt(entry.path());
      }
    } catch (const std::runtime_error&) {
      continue;
    }
  }
}

void sweep_progress_pages() {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(ProgressPage::kSharedFolder, ignored)) {
    const fs::path& back_link = entry.path();
    const fs::path shared = fs::path(back_link).replace_extension();
    struct stat status{};
    try {
      if (back_link.extension() != ProgressPage::kBackLinkSuffix ||
          lstat(back_link.c_str(), &status) != 0 || status.st_uid != geteuid() ||
          (read::is_plain_file(shared) && read::File(shared).is_locked())) {
        continue;
      }
      if (const fs::path link = fs::read_symlink(back_link);
          fs::is_symlink(link) && fs::exists(shared)) {
        adopt(link);
      } else {
        fs::remove(shared);
        fs::remove(back_link);
      }
    } catch (const std::runtime_error&) {
      continue;
    }
  }
}

void trim_dump_buffers(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& process_file : own_process_files(folder)) {
    const std::vector<fs::path> buffers = read::dump_buffers_of(process_file);
    if (buffers.empty() || read::File(process_file).is_locked()) {
      continue;
    }
    for (const fs::path& path : buffers) {
      const read::File file(path);
      kerntap_dump_control control{};
      file.read_at(&control, sizeof control, 0);
      const uint64_t used = KERNTAP_DUMP_RECORDS_OFFSET + (control.cursor * format::kDumpUnitBytes);
      fs::resize_file(path, control.epoch != 0 ? std::min(used, file.size()) : 0, ignored);
    }
  }
}

void save_symbols(const fs::path& folder, std::optional<uint32_t> task) {
  const read::Step step("looking up the lines of native frames");
  const read::NativeFrames frames(read::Trace(folder, task));
  const fs::path path = folder / frames.file_name();
  std::error_code ignored;
  const std::string bytes = fs::exists(path, ignored) ? "" : frames.resolve();
  if (bytes.empty()) {
    return;
  }
  // Another rank with the same frames may have been quicker.
  const int file = open_private(path, O_WRONLY | O_CREAT | O_EXCL);
  if (file < 0 && errno == EEXIST) {
    return;
  }
  const int cause = file >= 0 && write_whole(file, bytes, 0) ? 0 : errno;
  close(file);
  if (cause != 0) {
    fs::remove(path, ignored);
    throw Failure(
        fmt::format("{}: cannot save the lines of native frames: {}; they will be read from the "
                    "program's files",
                    folder.string(), std::strerror(cause)));
  }
}

}  // namespace kerntap::tool
