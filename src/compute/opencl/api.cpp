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

std::string status_text(cl_int status) {
  // The errors that can get past the runtime's own checks.
  switch (status) {
#define KERNTAP_CASE(code) \
  case code:               \
    return #code;
    KERNTAP_CASE(CL_OUT_OF_RESOURCES)
    KERNTAP_CASE(CL_OUT_OF_HOST_MEMORY)
    KERNTAP_CASE(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    KERNTAP_CASE(CL_INVALID_WORK_GROUP_SIZE)
    KERNTAP_CASE(CL_INVALID_GLOBAL_WORK_SIZE)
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
