#pragma once

#include <stdexcept>
#include <string>

#pragma GCC visibility push(default)
namespace kerntap {

/// Any failure of the runtime. It names the kernel or device, and the cause.
class ComputeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A device, its driver or its compiler is not on this machine.
class Unavailable : public ComputeError {
 public:
  using ComputeError::ComputeError;
};

/// The device has no room, even with its cache freed.
class OutOfMemory : public ComputeError {
 public:
  using ComputeError::ComputeError;
};

/// The compiler refused the source. The message ends with its log.
class CompileError : public ComputeError {
 public:
  CompileError(const std::string& summary, const std::string& log)
      : ComputeError(summary + '\n' + log), log_start_(summary.size() + 1) {}

  [[nodiscard]] const char* log() const noexcept { return what() + log_start_; }

 private:
  std::size_t log_start_;
};

}  // namespace kerntap
#pragma GCC visibility pop
