// An OpenCL layer that refuses -cl-kernel-arg-info, as NVIDIA's driver does for some sources.
#include <cstring>
#include <string_view>

#include "programs/opencl/layer.hpp"

namespace {

const cl_icd_dispatch* next = nullptr;
cl_program refused = nullptr;

cl_int CL_API_CALL build(cl_program program, cl_uint count, const cl_device_id* devices,
                         const char* options, void(CL_CALLBACK* notify)(cl_program, void*),
                         void* context) {
  const bool refuses = options != nullptr && std::strstr(options, "-cl-kernel-arg-info") != nullptr;
  refused = refuses ? program : nullptr;
  return refuses ? CL_BUILD_PROGRAM_FAILURE
                 : next->clBuildProgram(program, count, devices, options, notify, context);
}

cl_int CL_API_CALL build_info(cl_program program, cl_device_id device, cl_program_build_info name,
                              size_t size, void* value, size_t* size_out) {
  if (program != refused || name != CL_PROGRAM_BUILD_LOG) {
    return next->clGetProgramBuildInfo(program, device, name, size, value, size_out);
  }
  constexpr std::string_view kLog = "ptxas fatal";
  if (size_out != nullptr) {
    *size_out = kLog.size();
  }
  if (value != nullptr) {
    kLog.copy(static_cast<char*>(value), size);
  }
  return CL_SUCCESS;
}

}  // namespace

const cl_icd_dispatch* test::start_layer(const cl_icd_dispatch* target) {
  static const cl_icd_dispatch table = {.clBuildProgram = build,
                                        .clGetProgramBuildInfo = build_info};
  next = target;
  return &table;
}
