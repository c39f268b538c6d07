// Files, in a way that the traced program cannot notice.
#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <utility>

namespace kerntap::record {

/// Puts errno back. Calls that succeed change it too: malloc, and a wait for a static's
/// initializer.
class KeptErrno {
 public:
  KeptErrno() = default;
  KeptErrno(const KeptErrno&) = delete;
  KeptErrno& operator=(const KeptErrno&) = delete;
  ~KeptErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

/// Keeps the recorder's system calls from changing errno or acting on a pending pthread_cancel.
class QuietCalls {
 public:
  QuietCalls() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  QuietCalls(const QuietCalls&) = delete;
  QuietCalls& operator=(const QuietCalls&) = delete;
  ~QuietCalls() { pthread_setcancelstate(cancel_state_, nullptr); }

 private:
  KeptErrno kept_;
  int cancel_state_ = 0;
};

/// A file that is open for a moment. Where a function fails, errno has the cause.
class Descriptor {
 public:
  Descriptor(const char* path, int flags) : number_(open(path, flags | O_CLOEXEC, 0600)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) {
      const int cause = errno;
      close(number_);
      errno = cause;
    }
  }

  [[nodiscard]] int number() const { return number_; }

  [[nodiscard]] struct stat status() const {
    struct stat status{};
    if (number_ >= 0) {
      fstat(number_, &status);
    }
    return status;
  }

  [[nodiscard]] bool write_at(const void* data, size_t bytes, size_t offset) const {
    // Writing past the file-size limit raises SIGXFSZ, which would kill the program.
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes > limit.rlim_cur) {
      errno = EFBIG;
      return false;
    }
    for (size_t done = 0; done < bytes;) {
      const ssize_t written =
          TEMP_FAILURE_RETRY(pwrite(number_, static_cast<const char*>(data) + done, bytes - done,
                                    static_cast<off_t>(offset + done)));
      if (written <= 0) {
        return false;
      }
      done += static_cast<size_t>(written);
    }
    return true;
  }

  /// A network file system tells of a full disk only here.
  [[nodiscard]] bool close_whole() {
    return close(std::exchange(number_, -1)) == 0 || errno == EINTR;
  }

 private:
  int number_;
};

}  // namespace kerntap::record
