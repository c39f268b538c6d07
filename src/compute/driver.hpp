// What a back end implements. Its ComputeErrors state only the cause, and the callers add what they
// were doing.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compute/operation.hpp"
#include "kerntap/compute/device.hpp"

namespace kerntap::compute {

/// A point in a stream. A fault is the driver's name for it, and empty if there was none.
class Marker {
 public:
  virtual ~Marker() = default;
  [[nodiscard]] virtual std::string wait() const = 0;

  /// As `wait`, or nothing if the point is not yet reached.
  [[nodiscard]] virtual std::optional<std::string> poll() const = 0;

  /// The duration of the timed operation that ends here.
  [[nodiscard]] virtual std::chrono::nanoseconds duration() const = 0;
};
using Markers = std::vector<std::shared_ptr<Marker>>;

/// A driver's in-order queue. The CPU's does the work before `issue` returns, and has no markers.
class Stream {
 public:
  virtual ~Stream() = default;
  [[nodiscard]] virtual void* native() const = 0;

  /// Returns a marker if the operation is timed.
  virtual std::shared_ptr<Marker> issue(const Operation& operation, const Markers& waits) = 0;
  virtual std::shared_ptr<Marker> mark() = 0;

  /// Makes sure that what it has been given starts, although nobody waits on this stream.
  virtual void flush() {}
};

class Function {
 public:
  virtual ~Function() = default;

  std::string name;
  std::string name_in_trace;  ///< Empty if it is `name`.
  std::string signature;      ///< With its parameters, where overloads are possible.
  std::string symbol;
  std::vector<Parameter> parameters;
  KernelInfo info;
  void* native = nullptr;
  std::atomic<bool> is_lent = false;  ///< The user has `native`, and may change it.
  DeviceState* device = nullptr;

  // A launch that exceeds these limits is refused before the driver sees it.
  size_t group_limit = SIZE_MAX;
  std::array<size_t, 3> block_limits = {SIZE_MAX, SIZE_MAX, SIZE_MAX};
};

class Module {
 public:
  virtual ~Module() = default;

  /// The kernels' names, for people.
  [[nodiscard]] std::string listing() const {
    std::string names;
    for (const auto& function : functions) {
      names += (names.empty() ? "" : ", ") + function->name;
    }
    return names;
  }

  std::vector<std::unique_ptr<Function>> functions;
  std::string log;
};

/// What the disk cache keeps of a module, in parts of the back end's choosing.
using Image = std::vector<std::string>;

class Compiler {
 public:
  virtual ~Compiler() = default;
  [[nodiscard]] virtual const char* name() const = 0;

  /// Everything beside the source and the options that decides the output: versions, and the
  /// device's model.
  [[nodiscard]] virtual std::string identity() const = 0;

  /// Fills `image` unless that is null. Throws CompileError.
  virtual std::shared_ptr<Module> compile(const std::string& source, const std::string& options,
                                          Image* image) = 0;
  virtual std::shared_ptr<Module> load(const Image& image, const std::string& options) = 0;
};

/// An open device.
class Driver {
 public:
  virtual ~Driver() = default;
  [[nodiscard]] virtual void* native() const = 0;
  virtual std::unique_ptr<Stream> new_stream(QueueOptions options) = 0;
  virtual Compiler& compiler() = 0;

  /// Null if there is no room.
  virtual void* allocate(size_t bytes) = 0;
  virtual void free(void* block) noexcept = 0;

  struct Wrapped {
    void* handle;
    bool needs_unwrap;
  };
  virtual Wrapped wrap_host(void* host, size_t bytes) = 0;
  virtual void sync_host(void* /*handle*/, size_t /*bytes*/) {}
  virtual void unwrap_host(void* /*host*/, void* /*handle*/) noexcept {}

  /// Throws if the user's handle is known not to reach that far.
  virtual void check_native(void* /*handle*/, size_t /*bytes*/) {}
};

/// A kind of device. `list` throws Unavailable, with the reason.
struct Platform {
  const char* name;
  std::vector<DeviceInfo> (*list)();
  std::unique_ptr<Driver> (*open)(const DeviceInfo& info);
};

extern const Platform kCpuPlatform;
extern const Platform kCudaPlatform;
extern const Platform kOpenClPlatform;

/// A kernel for the CPU's driver.
std::shared_ptr<Function> make_cpu_function(Callable callable);

}  // namespace kerntap::compute
