// A driver for a future version of OpenCL, with one platform and no devices. Its one extension
// function has the name of one of PoCL's, and returns 42.
#include <CL/cl_icd.h>

#include <cstring>
#include <string_view>

namespace {

cl_int CL_API_CALL platform_info(cl_platform_id /*platform*/, cl_platform_info name,
                                 size_t /*size*/, void* value, size_t* size_out) {
  const char* text = name == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : "OpenCL 9.0";
  if (size_out != nullptr) {
    *size_out = std::strlen(text) + 1;
  }
  if (value != nullptr) {
    std::memcpy(value, text, std::strlen(text) + 1);
  }
  return CL_SUCCESS;
}

cl_int CL_API_CALL no_devices(cl_platform_id /*platform*/, cl_device_type /*type*/,
                              cl_uint /*room*/, cl_device_id* /*devices*/, cl_uint* /*count*/) {
  return CL_DEVICE_NOT_FOUND;
}

cl_int answer() {
  return 42;
}

void* CL_API_CALL look_up(cl_platform_id /*platform*/, const char* name) {
  return name == std::string_view("clRetainCommandBufferKHR") ? reinterpret_cast<void*>(answer)
                                                              : nullptr;
}

cl_int list_platforms(cl_uint /*room*/, cl_platform_id* platforms, cl_uint* count) {
  static cl_icd_dispatch table = {.clGetPlatformInfo = platform_info,
                                  .clGetDeviceIDs = no_devices,
                                  .clGetExtensionFunctionAddressForPlatform = look_up};
  static cl_icd_dispatch* platform = &table;
  if (platforms != nullptr) {
    *platforms = reinterpret_cast<cl_platform_id>(&platform);
  }
  if (count != nullptr) {
    *count = 1;
  }
  return CL_SUCCESS;
}

}  // namespace

void* clGetExtensionFunctionAddress(const char* func_name) {
  const std::string_view name = func_name;
  if (name == "clGetPlatformInfo") {
    return reinterpret_cast<void*>(platform_info);
  }
  return name == "clIcdGetPlatformIDsKHR" ? reinterpret_cast<void*>(list_platforms) : nullptr;
}
