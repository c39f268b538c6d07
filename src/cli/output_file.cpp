#include "cli/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <optional>
#include <random>
#include <utility>

#include "cli/failure.hpp"
#include "read/trace.hpp"

namespace kerntap::cli {

namespace {

namespace fs = std::filesystem;

std::atomic<const char*> draft_in_hand = nullptr;

void remove_draft_and_die(int signal) {
  if (const char* draft = draft_in_hand) {
    unlink(draft);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Its number, if the path is one of /proc/self/fd, as /dev/stdout is. Its file may be a log that
/// others write to, which must not be replaced.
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

/// The file need not exist.
fs::path end_of_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int links = 0; links < kMostLinks && !own_descriptor(path) && fs::is_symlink(path, ignored);
       ++links) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

void guard_draft(const fs::path& draft) {
  draft_in_hand = draft.c_str();
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    if (std::signal(signal, remove_draft_and_die) == SIG_IGN) {
      std::signal(signal, SIG_IGN);
    }
  }
}

}  // namespace

OutputFile::OutputFile(const std::string& path) : name_(path) {
  if (path == "-") {
    throw Failure("cannot write to -; name a file, or /dev/stdout");
  }
  std::signal(SIGXFSZ, SIG_IGN);
  std::error_code ignored;
  target_ = end_of_links(path);
  const fs::file_status before = fs::status(path, ignored);
  if (const std::optional<int> own = own_descriptor(target_)) {
    stream_ = fdopen(fcntl(*own, F_DUPFD_CLOEXEC, 0), "w");
  } else if (fs::exists(before) && !fs::is_regular_file(before)) {
    stream_ = std::fopen(path.c_str(), "we");
  } else {
    if (read::Trace::owns(target_) &&
        fs::exists(target_.parent_path() / read::Manifest::kFileName, ignored)) {
      throw Failure(path + ": is a part of the trace; choose another name with -o");
    }
    // Hosts that share a folder have the same pids.
    draft_ = target_.parent_path() / fmt::format(".kerntap-{:x}.part", std::random_device()());
    guard_draft(draft_);
    stream_ = std::fopen(draft_.c_str(), "wxe");
    if (stream_ != nullptr && fs::exists(before)) {
      fs::permissions(draft_, before.permissions() | fs::perms::owner_write, ignored);
    }
  }
  if (stream_ == nullptr) {
    draft_in_hand = nullptr;
    fail();
  }
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) {
    std::fclose(stream_);
  }
  if (!draft_.empty()) {
    unlink(draft_.c_str());
  }
  draft_in_hand = nullptr;
}

void OutputFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) {
    fail();
  }
}

void OutputFile::finish() {
  if (std::fclose(std::exchange(stream_, nullptr)) != 0 ||
      (!draft_.empty() && std::rename(draft_.c_str(), target_.c_str()) != 0)) {
    fail();
  }
  draft_in_hand = nullptr;
  draft_.clear();
}

void OutputFile::fail() const {
  if (errno == EPIPE) {
    throw ClosedPipe();
  }
  throw Failure(fmt::format("{}: cannot write it: {}", name_, std::strerror(errno)));
}

}  // namespace kerntap::cli
