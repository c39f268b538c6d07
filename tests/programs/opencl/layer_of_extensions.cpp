// An OpenCL layer that stands for a driver with more extensions than PoCL has. Most of its
// functions are core ones under other names. Those that end in XYZ are made up, so that the tap
// cannot know them.
//
// With TEST_MUTABLE_REVISION=N it also claims revision 0.9.N of mutable dispatch, and accepts every
// update without acting on it.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>

#include "programs/opencl/layer.hpp"

namespace {

const cl_icd_dispatch* next = nullptr;
cl_platform_id asked_platform = nullptr;

const char* mutable_revision() {
  return std::getenv("TEST_MUTABLE_REVISION");
}

template <typename... Parameters>
cl_int call_driver(const char* name, Parameters... arguments) {
  return reinterpret_cast<cl_int (*)(Parameters...)>(
      next->clGetExtensionFunctionAddressForPlatform(asked_platform, name))(arguments...);
}

cl_int print(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k,
             long l, long m, long n, long o, long p, double x, double y) {
  for (const long number : {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p}) {
    std::printf("%ld ", number);
  }
  std::printf("%g %g\n", x, y);
  return CL_SUCCESS;
}

void* create_buffer(cl_uint count, const cl_command_queue* queues, const void* /*properties*/,
                    cl_int* error) {
  return reinterpret_cast<decltype(&create_buffer)>(next->clGetExtensionFunctionAddressForPlatform(
      asked_platform, "clCreateCommandBufferKHR"))(count, queues, nullptr, error);
}

cl_int add_kernel(void* buffer, void* queue, void* properties, cl_kernel kernel, cl_uint dimensions,
                  void* offset, void* global, void* local, cl_uint count, void* waits, void* point,
                  void** command) {
  if (command != nullptr) {
    *command = kernel;
  }
  return call_driver("clCommandNDRangeKernelKHR", buffer, queue, properties, kernel, dimensions,
                     offset, global, local, count, waits, point, nullptr);
}

cl_int accept() {
  return CL_SUCCESS;
}

/// Its intermediate language is OpenCL C.
cl_program create_from_il(cl_context context, const char* il, size_t bytes, cl_int* error) {
  return next->clCreateProgramWithSource(context, 1, &il, &bytes, error);
}

cl_int CL_API_CALL set_constant(cl_program /*program*/, cl_uint /*id*/, size_t /*size*/,
                                const void* /*value*/) {
  return CL_SUCCESS;
}

template <typename Function>
void* address(Function* function) {
  return reinterpret_cast<void*>(function);
}

void* CL_API_CALL look_up(cl_platform_id platform, const char* name) {
  asked_platform = platform;
  std::map<std::string_view, void*> own = {
      {"clSVMAllocARM", address(next->clSVMAlloc)},
      {"clSVMFreeARM", address(next->clSVMFree)},
      {"clSetKernelArgSVMPointerARM", address(next->clSetKernelArgSVMPointer)},
      {"clEnqueueSVMMemFillARM", address(next->clEnqueueSVMMemFill)},
      {"clEnqueueSVMMemcpyARM", address(next->clEnqueueSVMMemcpy)},
      {"clCreateCommandQueueXYZ", address(next->clCreateCommandQueueWithProperties)},
      {"clCreateProgramWithILKHR", address(create_from_il)},
      {"clSetKernelArgXYZ", address(next->clSetKernelArg)},
      {"clEnqueueKernelXYZ", address(next->clEnqueueNDRangeKernel)},
      {"clCommandKernelXYZ", address(add_kernel)},
      {"clPrintXYZ", address(print)}};
  if (mutable_revision() != nullptr) {
    own.insert({{"clCreateCommandBufferKHR", address(create_buffer)},
                {"clCommandNDRangeKernelKHR", address(add_kernel)},
                {"clUpdateMutableCommandsKHR", address(accept)}});
  }
  return own.contains(name) ? own[name]
                            : next->clGetExtensionFunctionAddressForPlatform(platform, name);
}

/// The claim takes the place of the driver's first extension.
cl_int CL_API_CALL device_info(cl_device_id device, cl_device_info name, size_t size, void* value,
                               size_t* size_out) {
  const cl_int status = next->clGetDeviceInfo(device, name, size, value, size_out);
  if (name == CL_DEVICE_EXTENSIONS_WITH_VERSION && value != nullptr &&
      mutable_revision() != nullptr && *mutable_revision() != '\0') {
    *static_cast<cl_name_version*>(value) = {
        static_cast<cl_version>(
            CL_MAKE_VERSION(0, 9, std::strtol(mutable_revision(), nullptr, 10))),
        "cl_khr_command_buffer_mutable_dispatch"};
  }
  return status;
}

}  // namespace

const cl_icd_dispatch* test::start_layer(const cl_icd_dispatch* target) {
  static const cl_icd_dispatch table = {.clGetDeviceInfo = device_info,
                                        .clGetExtensionFunctionAddressForPlatform = look_up,
                                        .clSetProgramSpecializationConstant = set_constant};
  next = target;
  return &table;
}
