// The back ends whose headers the build did not find.
#include "compute/driver.hpp"

namespace kerntap::compute {

#ifndef KERNTAP_HAS_CUDA
constexpr Platform kCudaPlatform = {
    "cuda",
    []() -> std::vector<DeviceInfo> {
      throw Unavailable("kerntap was built without the CUDA toolkit");
    },
    nullptr};
#endif

#ifndef KERNTAP_HAS_OPENCL
constexpr Platform kOpenClPlatform = {
    "opencl",
    []() -> std::vector<DeviceInfo> {
      throw Unavailable("kerntap was built without OpenCL's headers");
    },
    nullptr};
#endif

}  // namespace kerntap::compute
