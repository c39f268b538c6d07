#include "taps/cuda/api.hpp"

#include <dlfcn.h>

#include <string_view>

#include "taps/common/survive.hpp"
#include "taps/hook/redirect.hpp"

namespace kerntap::cuda {
namespace {

struct DriverPath : std::string {};

template <typename Pointer>
bool load(void* library, const char* symbol, Pointer& function) {
  function = reinterpret_cast<Pointer>(dlsym(library, symbol));
  return function != nullptr;
}

}  // namespace

const char* load_cupti(void* library) {
  const char* missing = nullptr;
#define KERNTAP_LOAD(name) missing = load(library, #name, cupti_functions.name) ? missing : #name;
  KERNTAP_CUPTI_FUNCTIONS(KERNTAP_LOAD)
#undef KERNTAP_LOAD
  return missing;
}

bool is_driver(const hook::LoadedObject& object) {
  return std::string_view(object.dynamic().soname()).starts_with("libcuda.so");
}

void load_driver(const hook::LoadedObject& library) {
#define KERNTAP_LOAD(name, symbol, ...) \
  hook::find_function(library, symbol, driver_functions.name.address);
  KERNTAP_DRIVER_FUNCTIONS(KERNTAP_LOAD)
#undef KERNTAP_LOAD
  taps::immortal<DriverPath>().assign(library.path());
}

const std::string& driver_path() {
  return taps::immortal<DriverPath>();
}

const char* error_name(CUresult error) {
  const char* name = nullptr;
  driver().error_name(error, &name);
  return name != nullptr ? name : "CUDA_ERROR_UNKNOWN";
}

const void* function_of_kernel(const void* kernel) {
  CUmodule module = nullptr;
  const void* function = nullptr;
  return driver().function_module(&module, kernel) != CUDA_SUCCESS &&
                 driver().kernel_function(&function, kernel) == CUDA_SUCCESS
             ? function
             : kernel;
}

CUdeviceptr find_module_variable(const void* kernel, const char* name, size_t bytes) {
  CUmodule module = nullptr;
  driver().function_module(&module, function_of_kernel(kernel));
  CUdeviceptr address = 0;
  size_t found_bytes = 0;
  const bool found = module != nullptr &&
                     driver().module_global(&address, &found_bytes, module, name) == CUDA_SUCCESS;
  return found && found_bytes == bytes ? address : 0;
}

int driver_version() {
  int version = 0;
  driver().version(&version);
  return version;
}

}  // namespace kerntap::cuda
