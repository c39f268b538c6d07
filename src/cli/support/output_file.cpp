#include "cli/support/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <optional>
#include <utility>

#include "read/trace.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {

namespace {

namespace fs = std::filesystem;

/// The descriptor's number, if the path leads into /proc/self/fd, as /dev/stdout does. The file
/// behind it may be a log that others write to, so it must not be replaced.
std::optional<int> own_descriptor(const fs::path& path) {
  std::error_code ignored;
  const std::string name = path.filename();
  int number = 0;
  const bool is_number =
      std::from_chars(name.data(), name.data() + name.size(), number).ec == std::errc();
  return is_number && fs::equivalent(path.parent_path(), "/proc/self/fd", ignored)
             ? std::optional(number)
             : std::nullopt;
}

/// Follows symbolic links to their end. The file there need not exist.
fs::path end_of_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int links = 0; links < kMostLinks && !own_descriptor(path) && fs::is_symlink(path, ignored);
       ++links) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

OutputFile::OutputFile(const std::string& path, Readers readers) : name_(path) {
  if (path == "-") {
    throw Failure("cannot write to -; name a file, or /dev/stdout");
  }
  std::signal(SIGXFSZ, SIG_IGN);
  std::error_code ignored;
  const fs::path target = end_of_links(path);
  const fs::file_status before = fs::status(path, ignored);
  if (const std::optional<int> own = own_descriptor(target)) {
    stream_ = fdopen(fcntl(*own, F_DUPFD_CLOEXEC, 0), "w");
  } else if (fs::exists(before) && !fs::is_regular_file(before)) {
    stream_ = std::fopen(path.c_str(), "we");
  } else {
    if (read::Trace::owns(target) &&
        fs::exists(target.parent_path() / read::Manifest::kFileName, ignored)) {
      throw Failure(path + ": is a part of the trace; choose another name with -o");
    }
    const bool is_private = readers == Readers::kOwner;
    if (const int draft = draft_.emplace(target, is_private ? 0600 : 0666).descriptor();
        draft >= 0) {
      if (!is_private && fs::exists(before)) {
        fchmod(draft, static_cast<mode_t>(before.permissions() | fs::perms::owner_write));
      }
      stream_ = fdopen(fcntl(draft, F_DUPFD_CLOEXEC, 0), "w");
    }
  }
  if (stream_ == nullptr) {
    fail();
  }
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) {
    std::fclose(stream_);
  }
}

void OutputFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) {
    fail();
  }
}

void OutputFile::finish() {
  if (std::fclose(std::exchange(stream_, nullptr)) != 0 || (draft_ && !draft_->publish())) {
    fail();
  }
  draft_.reset();
}

void OutputFile::fail() const {
  if (errno == EPIPE) {
    throw ClosedPipe();
  }
  throw Failure(fmt::format("{}: cannot write it: {}", name_, std::strerror(errno)));
}

}  // namespace kerntap::tool
