#include "read/file/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "format/layout.hpp"
#include "read/error.hpp"

namespace kerntap::read {
namespace {

[[noreturn]] void fail(const std::filesystem::path& path) {
  const int cause = errno;
  throw TraceError(fmt::format("{}: cannot read it: {}", path.string(), std::strerror(cause)));
}

}  // namespace

File::File(const std::filesystem::path& path)
    : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) {
    fail(path_);
  }
}

File::~File() {
  close(descriptor_);
}

size_t File::read_at(void* out, size_t bytes, uint64_t offset) const {
  size_t done = 0;
  while (done < bytes) {
    const ssize_t got = TEMP_FAILURE_RETRY(pread(descriptor_, static_cast<char*>(out) + done,
                                                 bytes - done, static_cast<off_t>(offset + done)));
    if (got < 0) {
      fail(path_);
    }
    if (got == 0) {
      break;
    }
    done += static_cast<size_t>(got);
  }
  return done;
}

uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) {
    fail(path_);
  }
  return static_cast<uint64_t>(status.st_size);
}

bool File::is_locked() const {
  return flock(descriptor_, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

bool File::is_part_locked(uint64_t offset, uint64_t bytes) const {
  struct flock part{.l_type = F_RDLCK,
                    .l_whence = SEEK_SET,
                    .l_start = static_cast<off_t>(offset),
                    .l_len = static_cast<off_t>(bytes)};
  return fcntl(descriptor_, F_OFD_GETLK, &part) == 0 && part.l_type != F_UNLCK;
}

void check_version(const std::filesystem::path& path, uint64_t version) {
  if (version > format::kVersion) {
    throw TraceError(fmt::format(
        "{}: written in format {}, and this kerntap reads up to {}; use a newer kerntap",
        path.string(), version, format::kVersion));
  }
}

}  // namespace kerntap::read
