// Calls OpenCL's extension functions by name, so that the tests do not depend on which revision of
// them the installed headers have.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "programs/opencl/opencl.hpp"

namespace test {

/// Passes every integer as 64 bits, which fits whatever width the parameter has.
template <typename Result = cl_int, typename... Given>
Result call_address(void* function, Given... arguments) {
  require(function != nullptr);
  using Function = Result (*)(std::conditional_t<std::is_integral_v<Given>, uint64_t, Given>...);
  return reinterpret_cast<Function>(function)(arguments...);
}

struct Extended : OpenCl {
  template <typename Result = cl_int, typename... Given>
  Result call(const char* name, Given... arguments) const {  // NOLINT(modernize-use-nodiscard)
    cl_platform_id platform = nullptr;
    check(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
                          static_cast<void*>(&platform), nullptr));
    return call_address<Result>(clGetExtensionFunctionAddressForPlatform(platform, name),
                                arguments...);
  }

  /// Calls a function that returns an object, and whose last parameter is its status.
  template <typename Result = void*, typename... Given>
  [[nodiscard]] Result make(const char* name, Given... arguments) const {
    cl_int status = CL_SUCCESS;
    const auto object = call<Result>(name, arguments..., &status);
    check(status);
    return object;
  }

  [[nodiscard]] cl_version revision_of(std::string_view extension) const {
    std::vector<cl_name_version> all(256);
    check(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, all.size() * sizeof all[0],
                          all.data(), nullptr));
    for (const cl_name_version& one : all) {
      if (one.name == extension) {
        return one.version;
      }
    }
    return 0;
  }

  [[nodiscard]] int first_int(cl_mem memory) const {
    int value = 0;
    check(clEnqueueReadBuffer(own, memory, CL_TRUE, 0, sizeof value, &value, 0, nullptr, nullptr));
    return value;
  }

  /// A kernel that writes its tag to `x[at]`. It also dumps the tag if TEST_DUMPS is set.
  [[nodiscard]] cl_kernel storer(int tag, cl_mem memory, cl_long at = 0) const {
    const char* plain = "kernel void store(int tag, global int* x, long at) { x[at] = tag; }";
    const char* dumping = R"(#include <kerntap/dump.cl>
        kernel void store(int tag, global int* x, long at KERNTAP_DUMP_ARG) {
          kerntap_dump_fragment("tag", int, &tag, 1);
          x[at] = tag;
        })";
    cl_kernel made = kernel(std::getenv("TEST_DUMPS") != nullptr ? dumping : plain, "store",
                            std::getenv("TEST_OPTIONS"));
    set_args(made, tag, memory, at);
    return made;
  }

  cl_command_queue own = queue();
  cl_mem x = buffer(256);
};

/// An index at which a kernel's store crashes the process.
constexpr cl_long kOutOfBounds = cl_long{1} << 44;

}  // namespace test
