#include "cli/output_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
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
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) {
    stream_ = std::fopen(path.c_str(), "we");
  } else {
    target_ = fs::is_symlink(path, ignored) ? fs::weakly_canonical(path) : fs::path(path);
    if (read::Trace::owns(target_) &&
        fs::exists(target_.parent_path() / read::Manifest::kFileName, ignored)) {
      throw Failure(path + ": is a part of the trace; choose another name with -o");
    }
    // Hosts that share a folder have the same pids.
    draft_ = target_.parent_path() / fmt::format(".kerntap-{:x}.part", std::random_device()());
    guard_draft(draft_);
    stream_ = std::fopen(draft_.c_str(), "wxe");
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
