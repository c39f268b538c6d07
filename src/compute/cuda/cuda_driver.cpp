// A CUDA device as a back end: its properties and its memory.
#include <fmt/core.h>

#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "compute/cuda/parts.hpp"

namespace kerntap::compute {
namespace cuda {
namespace {

/// Every device accepts this much. The driver has no query for it.
constexpr size_t kParameterBytes = 4096;

CUdevice device_at(unsigned index) {
  CUdevice device = 0;
  check(api().device(&device, static_cast<int>(index)));
  return device;
}

std::vector<DeviceInfo> list_all() {
  const Api& cu = api();
  int count = 0;
  int version = 0;
  if (const CUresult result = cu.device_count(&count); result != CUDA_SUCCESS) {
    throw Unavailable("NVIDIA's driver, which does not survive a fork, answered " +
                      result_text(result));
  }
  check(cu.driver_version(&version));
  std::vector<DeviceInfo> devices;
  for (unsigned index = 0; std::cmp_less(index, count); ++index) {
    const CUdevice device = device_at(index);
    std::array<char, 256> name{};
    size_t bytes = 0;
    check(cu.device_name(name.data(), name.size() - 1, device));
    check(cu.device_bytes(&bytes, device));
    devices.push_back(
        {.backend = Backend::kCuda,
         .name = name.data(),
         .driver = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10),
         .is_gpu = true,
         .compute_units = attribute_of(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
         .memory_bytes = bytes,
         .max_buffer_bytes = bytes,
         .max_local_bytes =
             attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
         .max_parameter_bytes = kParameterBytes});
  }
  return devices;
}

class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(const DeviceInfo& info) {
    const CUdevice device = context_.device = device_at(info.index);
    check(cu_.primary_context(&context_.handle, device));
    if (info.index == 0) {
      Current::usual = context_.handle;
    }
    context_.grid_limits = {attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                            attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                            attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)};
  }

  [[nodiscard]] void* native() const override { return context_.handle; }
  std::unique_ptr<Stream> new_stream(QueueOptions /*options*/) override {
    return make_stream(context_);
  }

  Compiler& compiler() override {
    const std::scoped_lock lock(mutex_);
    if (!compiler_) {
      compiler_ = make_compiler(context_);
    }
    return *compiler_;
  }

  void* allocate(size_t bytes) override {
    const Current current(context_.handle);
    CUdeviceptr address = 0;
    const CUresult result = cu_.allocate(&address, bytes);
    check(result == CUDA_ERROR_OUT_OF_MEMORY ? CUDA_SUCCESS : result);
    return result == CUDA_SUCCESS ? reinterpret_cast<void*>(address) : nullptr;
  }

  void free(void* block) noexcept override {
    const Current current(context_.handle);
    cu_.free(reinterpret_cast<CUdeviceptr>(block));
  }

  Wrapped wrap_host(void* host, size_t bytes) override {
    const Current current(context_.handle);
    const std::scoped_lock lock(mutex_);
    // Memory that the user has pinned or allocated as managed stays so. Memory that is pinned here
    // is unpinned when its own buffer ends.
    const auto next = pinned_.lower_bound(static_cast<char*>(host) + bytes);
    if (next != pinned_.begin() && std::prev(next)->first + std::prev(next)->second > host) {
      throw ComputeError("another buffer wraps some of that memory");
    }
    if (void* known = device_address(host);
        known != nullptr && device_address(static_cast<char*>(host) + bytes - 1) != nullptr) {
      return {known, false};
    }
    check(cu_.register_host(host, bytes, CU_MEMHOSTREGISTER_DEVICEMAP));
    pinned_.emplace(static_cast<char*>(host), bytes);
    return {device_address(host), true};
  }

  void unwrap_host(void* host, void* /*handle*/) noexcept override {
    const Current current(context_.handle);
    const std::scoped_lock lock(mutex_);
    cu_.unregister_host(host);
    pinned_.erase(static_cast<char*>(host));
  }

  void check_native(void* handle, size_t bytes) override {
    const Current current(context_.handle);
    if (device_address(handle) == nullptr ||
        device_address(static_cast<char*>(handle) + bytes - 1) == nullptr) {
      throw ComputeError("the device cannot reach all of them; Device::wrap takes host memory");
    }
  }

 private:
  void* device_address(const void* pointer) const {
    CUdeviceptr address = 0;
    const CUresult result = cu_.pointer_attribute(&address, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                                  reinterpret_cast<CUdeviceptr>(pointer));
    return result == CUDA_SUCCESS ? reinterpret_cast<void*>(address) : nullptr;
  }

  const Api& cu_ = api();
  Context context_;
  std::mutex mutex_;
  std::unique_ptr<Compiler> compiler_;
  std::map<char*, size_t> pinned_;
};

}  // namespace
}  // namespace cuda

constexpr Platform kCudaPlatform = {"cuda", cuda::list_all,
                                    [](const DeviceInfo& info) -> std::unique_ptr<Driver> {
                                      return std::make_unique<cuda::CudaDriver>(info);
                                    }};

}  // namespace kerntap::compute
