// An OpenCL layer that makes PoCL act like NVIDIA's driver for the programs of opencl_faults.cpp.
//
// It calls its device a GPU. A kernel whose third argument is not zero counts as a fault. That
// launch and all later ones are then called complete, but have no times. Later fills do not happen,
// and the next clFinish fails.
//
// GPU_LAYER_HOST_BUFFERS says how many buffers clCreateBufferNV grants. If it is not set, the
// device lacks that extension, as another vendor's does. With GPU_LAYER_REFUSES_CALLBACKS set, the
// layer stops a program that sets a callback on an event.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>
#include <string_view>

#include "programs/opencl/layer.hpp"

namespace {

const cl_icd_dispatch* next = nullptr;
std::atomic<bool> is_about_to_fault = false;
std::atomic<bool> has_faulted = false;
std::atomic<int> unset_gates = 0;
std::mutex mutex;
std::set<cl_event> thrown_away;

const char* host_buffers() {
  return std::getenv("GPU_LAYER_HOST_BUFFERS");
}

cl_mem CL_API_CALL create_host_buffer(cl_context context, cl_mem_flags flags,
                                      cl_bitfield /*location*/, size_t size, void* /*host*/,
                                      cl_int* status) {
  static std::atomic<long> granted = 0;
  if (++granted > std::strtol(host_buffers(), nullptr, 10)) {
    *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return nullptr;
  }
  return next->clCreateBuffer(context, flags | CL_MEM_ALLOC_HOST_PTR, size, nullptr, status);
}

/// NVIDIA's driver frees a buffer that is still mapped, but PoCL keeps it. So this undoes the
/// mapping.
void* CL_API_CALL map(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                      size_t offset, size_t size, cl_uint count, const cl_event* waits,
                      cl_event* done, cl_int* status) {
  void* address = next->clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size, count, waits,
                                           done, status);
  next->clEnqueueUnmapMemObject(queue, buffer, address, 0, nullptr, nullptr);
  return address;
}

void* CL_API_CALL look_up(cl_platform_id platform, const char* name) {
  return std::string_view(name) == "clCreateBufferNV"
             ? reinterpret_cast<void*>(create_host_buffer)
             : next->clGetExtensionFunctionAddressForPlatform(platform, name);
}

cl_int CL_API_CALL fill(cl_command_queue queue, cl_mem buffer, const void* pattern,
                        size_t pattern_size, size_t offset, size_t size, cl_uint count,
                        const cl_event* waits, cl_event* done) {
  return has_faulted ? CL_SUCCESS
                     : next->clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size,
                                                 count, waits, done);
}

cl_event CL_API_CALL create_gate(cl_context context, cl_int* status) {
  ++unset_gates;
  return next->clCreateUserEvent(context, status);
}

cl_int CL_API_CALL set_gate(cl_event gate, cl_int status) {
  --unset_gates;
  return next->clSetUserEventStatus(gate, status);
}

/// NVIDIA's driver waits here for the context's kernels, so this stops a program that holds any
/// back.
cl_int CL_API_CALL release_buffer(cl_mem buffer) {
  if (unset_gates > 0) {
    std::abort();
  }
  return next->clReleaseMemObject(buffer);
}

cl_int CL_API_CALL device_info(cl_device_id device, cl_device_info name, size_t size, void* value,
                               size_t* size_out) {
  if (name == CL_DEVICE_EXTENSIONS && host_buffers() != nullptr) {
    constexpr auto kExtensions = std::to_array("cl_nv_create_buffer");
    if (value != nullptr) {
      std::memcpy(value, kExtensions.data(), std::min(size, kExtensions.size()));
    }
    if (size_out != nullptr) {
      *size_out = kExtensions.size();
    }
    return CL_SUCCESS;
  }
  const cl_int status = next->clGetDeviceInfo(device, name, size, value, size_out);
  if (name == CL_DEVICE_TYPE && value != nullptr) {
    *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_GPU;
  }
  return status;
}

cl_int CL_API_CALL set_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  constexpr cl_long kHarmless = 0;
  if (index == 2 && *static_cast<const cl_long*>(value) != 0) {
    is_about_to_fault = true;
    value = &kHarmless;
  }
  return next->clSetKernelArg(kernel, index, size, value);
}

cl_int CL_API_CALL launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                          const size_t* offset, const size_t* global, const size_t* local,
                          cl_uint count, const cl_event* waits, cl_event* done) {
  const cl_int status = next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global,
                                                     local, count, waits, done);
  has_faulted = is_about_to_fault.load();
  if (has_faulted && done != nullptr) {
    const std::scoped_lock lock(mutex);
    thrown_away.insert(*done);
  }
  return status;
}

cl_int CL_API_CALL times(cl_event event, cl_profiling_info name, size_t size, void* value,
                         size_t* size_out) {
  const std::scoped_lock lock(mutex);
  return thrown_away.contains(event)
             ? CL_PROFILING_INFO_NOT_AVAILABLE
             : next->clGetEventProfilingInfo(event, name, size, value, size_out);
}

cl_int CL_API_CALL finish(cl_command_queue queue) {
  static std::atomic<bool> has_told = false;
  const cl_int status = next->clFinish(queue);
  return has_faulted && !has_told.exchange(true) ? CL_INVALID_COMMAND_QUEUE : status;
}

cl_int CL_API_CALL set_callback(cl_event event, cl_int status,
                                void(CL_CALLBACK* callback)(cl_event, cl_int, void*),
                                void* context) {
  if (std::getenv("GPU_LAYER_REFUSES_CALLBACKS") != nullptr) {
    std::abort();
  }
  return next->clSetEventCallback(event, status, callback, context);
}

}  // namespace

const cl_icd_dispatch* test::start_layer(const cl_icd_dispatch* target) {
  static const cl_icd_dispatch table = {.clGetDeviceInfo = device_info,
                                        .clReleaseMemObject = release_buffer,
                                        .clSetKernelArg = set_argument,
                                        .clGetEventProfilingInfo = times,
                                        .clFinish = finish,
                                        .clEnqueueMapBuffer = map,
                                        .clEnqueueNDRangeKernel = launch,
                                        .clSetEventCallback = set_callback,
                                        .clCreateUserEvent = create_gate,
                                        .clSetUserEventStatus = set_gate,
                                        .clEnqueueFillBuffer = fill,
                                        .clGetExtensionFunctionAddressForPlatform = look_up};
  next = target;
  return &table;
}
