// A loader like the CUDA toolkit's, with just the functions that the tests call: it takes
// drivers from OCL_ICD_FILENAMES, which it splits in place, calls through their own tables, and
// knows nothing of layers.
#include <CL/cl_icd.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

const cl_icd_dispatch& table_of(const void* handle) {
  return **static_cast<const cl_icd_dispatch* const*>(handle);
}

/// The last driver's own clGetExtensionFunctionAddress.
void* (*drivers_lookup)(const char*) = nullptr;

std::vector<cl_platform_id> load_platforms() {
  std::vector<cl_platform_id> all;
  char* rest = std::getenv("OCL_ICD_FILENAMES");
  while (const char* path = strsep(&rest, ":")) {
    void* library = dlopen(path, RTLD_NOW);
    if (library == nullptr) {
      continue;
    }
    const auto lookup =
        reinterpret_cast<void* (*)(const char*)>(dlsym(library, "clGetExtensionFunctionAddress"));
    const auto list =
        reinterpret_cast<decltype(&clGetPlatformIDs)>(lookup("clIcdGetPlatformIDsKHR"));
    std::array<cl_platform_id, 8> found{};
    if (cl_uint count = 0; list(found.size(), found.data(), &count) == CL_SUCCESS) {
      all.insert(all.end(), found.begin(), found.begin() + count);
      drivers_lookup = lookup;
    } else {
      dlclose(library);
    }
  }
  return all;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)
#define FORWARD(Result, name, handle, parameters, arguments) \
  Result name parameters {                                   \
    return table_of(handle).name arguments;                  \
  }

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  static const std::vector<cl_platform_id> all = load_platforms();
  std::copy_n(all.begin(), std::min<size_t>(room, all.size()), platforms);
  *count = static_cast<cl_uint>(all.size());
  return CL_SUCCESS;
}

void* clGetExtensionFunctionAddress(const char* name) {
  return drivers_lookup(name);
}

using ContextNotify = void (*)(const char*, const void*, size_t, void*);
using BuildNotify = void (*)(cl_program, void*);

FORWARD(cl_int, clGetPlatformInfo, a, (cl_platform_id a, cl_uint b, size_t c, void* d, size_t* e),
        (a, b, c, d, e))
FORWARD(cl_int, clGetDeviceIDs, a,
        (cl_platform_id a, cl_ulong b, cl_uint c, cl_device_id* d, cl_uint* e), (a, b, c, d, e))
FORWARD(cl_context, clCreateContext, *c,
        (const cl_context_properties* a, cl_uint b, const cl_device_id* c, ContextNotify d, void* e,
         cl_int* f),
        (a, b, c, d, e, f))
FORWARD(cl_command_queue, clCreateCommandQueue, a,
        (cl_context a, cl_device_id b, cl_ulong c, cl_int* d), (a, b, c, d))
FORWARD(cl_program, clCreateProgramWithSource, a,
        (cl_context a, cl_uint b, const char** c, const size_t* d, cl_int* e), (a, b, c, d, e))
FORWARD(cl_int, clBuildProgram, a,
        (cl_program a, cl_uint b, const cl_device_id* c, const char* d, BuildNotify e, void* f),
        (a, b, c, d, e, f))
FORWARD(cl_kernel, clCreateKernel, a, (cl_program a, const char* b, cl_int* c), (a, b, c))
FORWARD(cl_int, clSetKernelArg, a, (cl_kernel a, cl_uint b, size_t c, const void* d), (a, b, c, d))
FORWARD(cl_int, clEnqueueNDRangeKernel, a,
        (cl_command_queue a, cl_kernel b, cl_uint c, const size_t* d, const size_t* e,
         const size_t* f, cl_uint g, const cl_event* h, cl_event* i),
        (a, b, c, d, e, f, g, h, i))
FORWARD(cl_int, clFinish, a, (cl_command_queue a), (a))
FORWARD(cl_event, clCreateUserEvent, a, (cl_context a, cl_int* b), (a, b))
FORWARD(cl_int, clSetUserEventStatus, a, (cl_event a, cl_int b), (a, b))
FORWARD(void*, clGetExtensionFunctionAddressForPlatform, a, (cl_platform_id a, const char* b),
        (a, b))
FORWARD(cl_int, clGetDeviceInfo, a, (cl_device_id a, cl_uint b, size_t c, void* d, size_t* e),
        (a, b, c, d, e))
FORWARD(cl_int, clGetMemObjectInfo, a, (cl_mem a, cl_uint b, size_t c, void* d, size_t* e),
        (a, b, c, d, e))
FORWARD(cl_int, clGetEventProfilingInfo, a, (cl_event a, cl_uint b, size_t c, void* d, size_t* e),
        (a, b, c, d, e))
FORWARD(cl_mem, clCreateBuffer, a, (cl_context a, cl_ulong b, size_t c, void* d, cl_int* e),
        (a, b, c, d, e))
FORWARD(cl_int, clEnqueueReadBuffer, a,
        (cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e, void* f, cl_uint g,
         const cl_event* h, cl_event* i),
        (a, b, c, d, e, f, g, h, i))
FORWARD(cl_int, clReleaseCommandQueue, a, (cl_command_queue a), (a))
FORWARD(cl_int, clReleaseEvent, a, (cl_event a), (a))
FORWARD(cl_int, clReleaseKernel, a, (cl_kernel a), (a))
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)
