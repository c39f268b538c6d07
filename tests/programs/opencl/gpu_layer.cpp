// An OpenCL layer that makes PoCL act like NVIDIA's driver for the programs of opencl_faults.cpp.
//
// It calls its device a GPU. A kernel whose third argument is not zero counts as a fault. That
// launch and all later ones are then called complete, but have no times, and the next clFinish
// fails. With GPU_LAYER_REFUSES_CALLBACKS set, it stops a program that sets a callback on an event.
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <set>

#include "programs/opencl/layer.hpp"

namespace {

const cl_icd_dispatch* next = nullptr;
std::atomic<bool> has_faulted = false;
std::mutex mutex;
std::set<cl_event> thrown_away;

cl_int CL_API_CALL device_info(cl_device_id device, cl_device_info name, size_t size, void* value,
                               size_t* size_out) {
  const cl_int status = next->clGetDeviceInfo(device, name, size, value, size_out);
  if (name == CL_DEVICE_TYPE && value != nullptr) {
    *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_GPU;
  }
  return status;
}

cl_int CL_API_CALL set_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  constexpr cl_long kHarmless = 0;
  if (index == 2 && *static_cast<const cl_long*>(value) != 0) {
    has_faulted = true;
    value = &kHarmless;
  }
  return next->clSetKernelArg(kernel, index, size, value);
}

cl_int CL_API_CALL launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                          const size_t* offset, const size_t* global, const size_t* local,
                          cl_uint count, const cl_event* waits, cl_event* done) {
  const cl_int status = next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global,
                                                     local, count, waits, done);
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
                                        .clSetKernelArg = set_argument,
                                        .clGetEventProfilingInfo = times,
                                        .clFinish = finish,
                                        .clEnqueueNDRangeKernel = launch,
                                        .clSetEventCallback = set_callback};
  next = target;
  return &table;
}
