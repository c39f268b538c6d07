#include "features/dumps/value_store.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

namespace kerntap::tool {

ValueStore::~ValueStore() {
  if (file_ >= 0) {
    close(file_);
  }
}

void ValueStore::append(std::string_view bytes) {
  if (!tail_.empty() && tail_.size() + bytes.size() > most_in_memory_ && !move_tail_to_file()) {
    most_in_memory_ = SIZE_MAX;
  }
  tail_ += bytes;
}

bool ValueStore::move_tail_to_file() {
  if (std::error_code ignored; file_ < 0) {
    file_ = open(std::filesystem::temp_directory_path(ignored).c_str(),
                 O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  }
  // A write past the limit on a file's size would end the process.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || size() > limit.rlim_cur ||
                      write(file_, tail_.data(), tail_.size()) != std::ssize(tail_)) {
    return false;
  }
  file_bytes_ = size();
  tail_.clear();
  return true;
}

std::string_view ValueStore::read_elsewhere(uint64_t offset, size_t bytes) {
  constexpr uint64_t kWindowBytes = 8192;
  last_window_ = 1 - last_window_;
  Window& window = windows_.at(last_window_);
  if (!window.has(offset, bytes)) {
    window.start = offset;
    window.copy.resize(std::min(kWindowBytes, file_bytes_ - offset));
    if (pread(file_, window.copy.data(), window.copy.size(), static_cast<off_t>(offset)) !=
        std::ssize(window.copy)) {
      throw std::system_error(errno, std::generic_category(),
                              "cannot read the temporary file with the dumps' values");
    }
  }
  return window.at(offset, bytes);
}

}  // namespace kerntap::tool
