// Loads and launches a kernel as Triton's launchers do. A Python program calls it through ctypes.
#include "fake_cuda/scenarios/player.hpp"

#pragma GCC visibility push(default)
extern "C" {

void start_driver() {
  test::start_driver();
}

/// `loader` is the driver's function that takes `source`, which is an image or a path. Each of the
/// `count` parameters has a size, and its value in the first bytes of a word.
void load_and_launch(const char* loader, const char* source, const char* symbol, size_t count,
                     const size_t* sizes, uint64_t* words) {
  fake::Kernel kernel{.symbol = symbol, .parameter_count = count, .parameter_sizes = sizes};
  const int module = 0;
  test::make_handle(loader, &module, source);
  test::make_handle("cuModuleGetFunction", &kernel, &module);
  std::vector<void*> parameters;
  for (size_t index = 0; index < count; ++index) {
    parameters.push_back(&words[index]);
  }
  cuLaunchKernel_params call = test::launch_of(kernel, test::first);
  call.kernelParams = parameters.data();
  fake::call("cuLaunchKernel", &call);
  const void* unloaded = &module;
  fake::call("cuModuleUnload", &unloaded);
}
}
#pragma GCC visibility pop
