#include "taps/cuda/api.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "format/settings.hpp"

namespace kerntap::cuda {
namespace {

Cupti cupti_functions;
Driver driver_functions;

template <typename Pointer>
bool load(void* library, const char* symbol, Pointer& function) {
  function = library != nullptr ? reinterpret_cast<Pointer>(dlsym(library, symbol)) : nullptr;
  return function != nullptr;
}

void* driver_library() {
  return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
}

}  // namespace

const Cupti& cupti() {
  return cupti_functions;
}

const Driver& driver() {
  return driver_functions;
}

const char* load_cupti(void* library) {
  const char* missing = nullptr;
#define KERNTAP_LOAD(name) missing = load(library, #name, cupti_functions.name) ? missing : #name;
  KERNTAP_CUPTI_FUNCTIONS(KERNTAP_LOAD)
#undef KERNTAP_LOAD
  return missing;
}

void load_driver() {
  void* library = driver_library();
  if (std::getenv(format::kNoDriverCallsVariable) != nullptr) {
    // This function is always safe to call, since it only looks up a table.
    load(library, "cuGetErrorName", driver_functions.error_name.address);
    return;
  }
#define KERNTAP_LOAD(name, symbol, ...) load(library, symbol, driver_functions.name.address);
  KERNTAP_DRIVER_FUNCTIONS(KERNTAP_LOAD)
#undef KERNTAP_LOAD
}

const char* error_name(CUresult error) {
  const char* name = nullptr;
  driver().error_name(error, &name);
  return name != nullptr ? name : "CUDA_ERROR_UNKNOWN";
}

CUdeviceptr find_module_variable(const void* kernel, const char* name, size_t bytes) {
  CUmodule module = nullptr;
  if (const void* function = nullptr; driver().function_module(&module, kernel) != CUDA_SUCCESS &&
                                      driver().kernel_function(&function, kernel) == CUDA_SUCCESS) {
    driver().function_module(&module, function);
  }
  CUdeviceptr address = 0;
  size_t found_bytes = 0;
  const bool found = module != nullptr &&
                     driver().module_global(&address, &found_bytes, module, name) == CUDA_SUCCESS;
  return found && found_bytes == bytes ? address : 0;
}

int driver_version() {
  DriverFunction<int*> get_version;
  load(driver_library(), "cuDriverGetVersion", get_version.address);
  int version = 0;
  get_version(&version);
  return version;
}

}  // namespace kerntap::cuda
