// The ways in which a program loads its kernels.
#include <array>
#include <fstream>
#include <sstream>
#include <string>

#include "fake_cuda/scenarios/player.hpp"

namespace test {
namespace {

/// For each file, it loads the image in it in four ways, and launches a kernel of the same name.
/// The handles are used again each time. Last comes a kernel that nvcc compiled in.
void loads(Arguments arguments) {
  start_driver();
  int code = 0;
  const auto launch_and_unload = [&code] {
    launch(0);
    const void* unloaded = &code;
    fake::call("cuModuleUnload", &unloaded);
  };
  for (const char* path : arguments) {
    std::ostringstream stream;
    stream << std::ifstream(path).rdbuf();
    const std::string image = stream.str();
    make_handle("cuModuleLoadData", &code, image.c_str());
    make_handle("cuModuleGetFunction", &mark, &code);
    launch_and_unload();

    make_handle("cuModuleLoad", &code, path);
    auto* function = handle<CUfunction>(mark);
    const cuModuleEnumerateFunctions_params list{&function, 1, handle<CUmodule>(code)};
    fake::call("cuModuleEnumerateFunctions", &list);
    launch_and_unload();

    make_handle("cuLibraryLoadData", &code, image.c_str());
    make_handle("cuLibraryGetKernel", &mark, &code);
    launch_and_unload();

    make_handle("cuLibraryLoadData", &code, image.c_str());
    make_handle("cuLibraryGetKernel", &image, &code);
    make_handle("cuKernelGetFunction", &mark, &image);
    launch_and_unload();
  }
  static constexpr std::array<uint64_t, 3> kFatbin = {0x0010'0001'ba55'ed50, 8, 42};
  mark.symbol = "compiled_in";
  make_handle("cuLibraryLoadData", &code, &kFatbin);
  make_handle("cuLibraryGetKernel", &mark, &code);
  launch_and_unload();
}

}  // namespace

std::vector<Scenario> load_scenarios() {
  return {{"loads", loads}};
}

}  // namespace test
