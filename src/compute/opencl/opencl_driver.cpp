// An OpenCL device as a back end: its properties and its memory.
#include <fmt/core.h>

#include <vector>

#include "compute/opencl/parts.hpp"

namespace kerntap::compute {
namespace opencl {
namespace {

const std::vector<cl_device_id>& all_devices() {
  static const auto& devices = *new std::vector(find_devices());
  return devices;
}

template <typename Value>
Value fact(cl_device_id device, cl_device_info which) {
  return answer<Value>(api().clGetDeviceInfo, device, which);
}

std::vector<DeviceInfo> list_all() {
  std::vector<DeviceInfo> devices;
  for (cl_device_id device : all_devices()) {
    const auto text = [device](cl_device_info which) {
      return text_answer(api().clGetDeviceInfo, device, which);
    };
    const auto platform_text = [device](cl_platform_info which) {
      return text_answer(api().clGetPlatformInfo, fact<cl_platform_id>(device, CL_DEVICE_PLATFORM),
                         which);
    };
    devices.push_back(
        {.backend = Backend::kOpenCl,
         .name = text(CL_DEVICE_NAME),
         .driver = fmt::format("{} {}, {}", platform_text(CL_PLATFORM_NAME),
                               text(CL_DRIVER_VERSION), platform_text(CL_PLATFORM_VERSION)),
         .is_gpu = (fact<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0,
         .compute_units = fact<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
         .memory_bytes = fact<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
         .max_buffer_bytes = fact<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
         .max_local_bytes = fact<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE),
         .max_parameter_bytes = fact<size_t>(device, CL_DEVICE_MAX_PARAMETER_SIZE),
         .has_double = text(CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") != std::string::npos,
         .has_exact_division = (fact<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) &
                                CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0});
  }
  return devices;
}

Context context_for(cl_device_id device) {
  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM,
      reinterpret_cast<cl_context_properties>(fact<cl_platform_id>(device, CL_DEVICE_PLATFORM)), 0};
  return {created(api().clCreateContext, properties.data(), 1U, &device, nullptr, nullptr), device};
}

class ClDriver final : public Driver {
 public:
  explicit ClDriver(const DeviceInfo& info)
      : context_(context_for(all_devices().at(info.index))),
        compiler_(make_compiler(context_, info)),
        is_gpu_(info.is_gpu) {}

  [[nodiscard]] void* native() const override { return context_.handle; }
  std::unique_ptr<Stream> new_stream(QueueOptions options) override {
    return make_stream(context_, options);
  }
  Compiler& compiler() override { return *compiler_; }

  void* allocate(size_t bytes) override {
    cl_int status = CL_SUCCESS;
    cl_mem buffer = cl_.clCreateBuffer(context_.handle, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    if (status == CL_SUCCESS && is_gpu_) {
      // A GPU's driver allocates a buffer only at its first use, when it is too late to free a
      // cache.
      status = cl_.clEnqueueMigrateMemObjects(
          errands(), 1, &buffer, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, nullptr, nullptr);
      status = status == CL_SUCCESS ? cl_.clFinish(errands()) : status;
      if (status != CL_SUCCESS) {
        cl_.clReleaseMemObject(buffer);
      }
    }
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY ||
        status == CL_INVALID_BUFFER_SIZE) {
      return nullptr;
    }
    check(status);
    return buffer;
  }

  void free(void* block) noexcept override { cl_.clReleaseMemObject(static_cast<cl_mem>(block)); }

  Wrapped wrap_host(void* host, size_t bytes) override {
    return {created(cl_.clCreateBuffer, context_.handle,
                    cl_mem_flags{CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR}, bytes, host),
            true};
  }

  void sync_host(void* handle, size_t bytes) override {
    check(bring_home(static_cast<cl_mem>(handle), bytes));
  }

  void unwrap_host(void* /*host*/, void* handle) noexcept override {
    size_t bytes = 0;
    cl_.clGetMemObjectInfo(static_cast<cl_mem>(handle), CL_MEM_SIZE, sizeof bytes, &bytes, nullptr);
    bring_home(static_cast<cl_mem>(handle), bytes);
    free(handle);
  }

  void check_native(void* handle, size_t bytes) override {
    auto* buffer = static_cast<cl_mem>(handle);
    if (answer<cl_context>(cl_.clGetMemObjectInfo, buffer, cl_uint{CL_MEM_CONTEXT}) !=
        context_.handle) {
      throw ComputeError("the cl_mem is of another context than Device::native()");
    }
    if (const auto size = answer<size_t>(cl_.clGetMemObjectInfo, buffer, cl_uint{CL_MEM_SIZE});
        size < bytes) {
      throw ComputeError(fmt::format("the cl_mem has only {}", size));
    }
  }

 private:
  [[nodiscard]] cl_command_queue errands() const {
    return static_cast<cl_command_queue>(errands_->native());
  }

  cl_int bring_home(cl_mem buffer, size_t bytes) const {
    cl_int status = CL_SUCCESS;
    void* host = cl_.clEnqueueMapBuffer(errands(), buffer, CL_TRUE, CL_MAP_READ, 0, bytes, 0,
                                        nullptr, nullptr, &status);
    status = status == CL_SUCCESS
                 ? cl_.clEnqueueUnmapMemObject(errands(), buffer, host, 0, nullptr, nullptr)
                 : status;
    return status == CL_SUCCESS ? cl_.clFinish(errands()) : status;
  }

  const Api& cl_ = api();
  Context context_;
  std::unique_ptr<Stream> errands_ = make_stream(context_, {});
  std::unique_ptr<Compiler> compiler_;
  bool is_gpu_;
};

}  // namespace
}  // namespace opencl

constexpr Platform kOpenClPlatform = {"opencl", opencl::list_all,
                                      [](const DeviceInfo& info) -> std::unique_ptr<Driver> {
                                        return std::make_unique<opencl::ClDriver>(info);
                                      }};

}  // namespace kerntap::compute
