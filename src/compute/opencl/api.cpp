#include "compute/opencl/api.hpp"

#include "compute/library.hpp"

namespace kerntap::compute::opencl {

const Api& api() {
  static const Api loaded = [] {
    Api all;
    try {
      const Library loader("libOpenCL.so.1");
#define KERNTAP_LOAD(name) loader.load(all.name, #name);
      KERNTAP_OPENCL_FUNCTIONS(KERNTAP_LOAD)
#undef KERNTAP_LOAD
    } catch (const Unavailable& error) {
      throw Unavailable(std::string("OpenCL's loader is missing (") + error.what() + ")");
    }
    return all;
  }();
  return loaded;
}

std::vector<cl_device_id> find_devices() {
  const Api& cl = api();
  cl_uint count = 0;
  cl.clGetPlatformIDs(0, nullptr, &count);
  std::vector<cl_platform_id> platforms(count);
  cl.clGetPlatformIDs(count, platforms.data(), nullptr);
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) == CL_SUCCESS &&
        count > 0) {
      devices.resize(devices.size() + count);
      check(cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, &devices[devices.size() - count],
                              nullptr));
    }
  }
  if (devices.empty()) {
    throw Unavailable("no OpenCL driver is installed, such as pocl-opencl-icd for the CPU");
  }
  return devices;
}

std::string status_text(cl_int status) {
  // These are the errors that can get past the runtime's own checks, or that a replay can meet.
  switch (status) {
#define KERNTAP_CASE(code) \
  case code:               \
    return #code;
    KERNTAP_CASE(CL_OUT_OF_RESOURCES)
    KERNTAP_CASE(CL_OUT_OF_HOST_MEMORY)
    KERNTAP_CASE(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    KERNTAP_CASE(CL_INVALID_WORK_GROUP_SIZE)
    KERNTAP_CASE(CL_INVALID_WORK_ITEM_SIZE)
    KERNTAP_CASE(CL_INVALID_GLOBAL_WORK_SIZE)
    KERNTAP_CASE(CL_INVALID_SAMPLER)
    KERNTAP_CASE(CL_INVALID_BINARY)
    KERNTAP_CASE(CL_IMAGE_FORMAT_NOT_SUPPORTED)
    KERNTAP_CASE(CL_INVALID_ARG_SIZE)
    KERNTAP_CASE(CL_INVALID_ARG_VALUE)
    KERNTAP_CASE(CL_INVALID_MEM_OBJECT)
    KERNTAP_CASE(CL_INVALID_CONTEXT)
    KERNTAP_CASE(CL_INVALID_COMMAND_QUEUE)
    KERNTAP_CASE(CL_INVALID_BUFFER_SIZE)
    KERNTAP_CASE(CL_INVALID_BUILD_OPTIONS)
    KERNTAP_CASE(CL_BUILD_PROGRAM_FAILURE)
    KERNTAP_CASE(CL_COMPILER_NOT_AVAILABLE)
    KERNTAP_CASE(CL_DEVICE_NOT_AVAILABLE)
    KERNTAP_CASE(CL_MEM_COPY_OVERLAP)
    KERNTAP_CASE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
#undef KERNTAP_CASE
    default:
      return "OpenCL error " + std::to_string(status);
  }
}

}  // namespace kerntap::compute::opencl
