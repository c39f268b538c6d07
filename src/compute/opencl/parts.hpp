// The parts of OpenCL's back end.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "compute/driver.hpp"
#include "compute/opencl/api.hpp"

namespace kerntap::compute::opencl {

struct Context {
  cl_context handle;
  cl_device_id device;
};

class ClFunction final : public Function {
 public:
  explicit ClFunction(cl_kernel kernel) { native = kernel; }
  ClFunction(const ClFunction&) = delete;
  ClFunction& operator=(const ClFunction&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): the loader is there by now.
  ~ClFunction() override { api().clReleaseKernel(handle()); }

  [[nodiscard]] cl_kernel handle() const { return static_cast<cl_kernel>(native); }

  /// A kernel object holds its arguments from when they are set until it is enqueued.
  std::mutex mutex;

  /// The last value of each argument, if it is small enough. Setting one costs the driver an
  /// allocation.
  struct Setting {
    bool operator==(const Setting&) const = default;

    uint64_t bits = 0;  ///< For a buffer this is its number, since the driver reuses handles.
    size_t size = 0;
    Argument::Kind kind{};
  };
  std::vector<std::optional<Setting>> settings;
};

std::unique_ptr<Stream> make_stream(const Context& context, QueueOptions options);
std::unique_ptr<Compiler> make_compiler(const Context& context, const DeviceInfo& info);

}  // namespace kerntap::compute::opencl
