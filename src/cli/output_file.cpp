#include "cli/output_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "cli/failure.hpp"

namespace kerntap::cli {

namespace fs = std::filesystem;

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
    draft_ = target_.parent_path() / fmt::format(".kerntap-{}.part", getpid());
    stream_ = std::fopen(draft_.c_str(), "wxe");
  }
  if (stream_ == nullptr) {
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
  draft_.clear();
}

void OutputFile::fail() const {
  throw Failure(fmt::format("{}: cannot write it: {}", name_, std::strerror(errno)));
}

}  // namespace kerntap::cli
