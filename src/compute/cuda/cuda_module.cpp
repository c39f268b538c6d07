// Loads compiled CUDA code, and asks the driver about each of its kernels.
#include <vector>

#include "compute/cuda/parts.hpp"
#include "compute/cuda/signature.hpp"

namespace kerntap::compute::cuda {
namespace {

class CudaModule final : public Module {
 public:
  CudaModule(CUcontext context, const std::string& binary) : context_(context) {
    check(api().load_module(&handle_, binary.c_str()));
  }
  CudaModule(const CudaModule&) = delete;
  CudaModule& operator=(const CudaModule&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): where there is a context, the driver has started.
  ~CudaModule() override {
    const Current current(context_);
    api().synchronize();
    api().unload_module(handle_);
  }

  [[nodiscard]] CUmodule handle() const { return handle_; }

 private:
  CUcontext context_;
  CUmodule handle_ = nullptr;
};

void describe_parameters(CudaFunction& function) {
  Signature signature = signature_of(function.symbol);
  function.name = std::move(signature.name);
  function.signature = std::move(signature.whole);
  std::vector<size_t> sizes;
  // The driver tells the count only by refusing the index past it.
  for (size_t offset = 0, bytes = 0;
       api().parameter(function.handle(), sizes.size(), &offset, &bytes) == CUDA_SUCCESS;) {
    sizes.push_back(bytes);
  }
  function.parameters = signature.parameters.size() == sizes.size()
                            ? std::move(signature.parameters)
                            : std::vector<Parameter>(sizes.size());
  for (size_t index = 0; index < sizes.size(); ++index) {
    function.parameters[index].bytes = sizes[index];
  }
}

void describe_resources(CudaFunction& function, CUdevice device) {
  const auto attribute = [&function](CUfunction_attribute which) {
    int value = 0;
    check(api().function_attribute(&value, which, function.handle()));
    return static_cast<size_t>(value);
  };
  function.group_limit = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  function.block_limits = {attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                           attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                           attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)};
  function.info = {.max_group_size = function.group_limit,
                   .local_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                   .preferred_multiple = attribute_of(device, CU_DEVICE_ATTRIBUTE_WARP_SIZE),
                   .private_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
                   .registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)};
  function.allowed_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  int grid = 0;
  int block = 0;
  check(api().best_block(&grid, &block, function.handle(), nullptr, 0, 0));
  function.best_block = static_cast<size_t>(std::max(block, 1));
}

}  // namespace

std::shared_ptr<Module> load_module(const Context& context, const std::string& binary) {
  const Api& cu = api();
  const Current current(context.handle);
  auto module = std::make_shared<CudaModule>(context.handle, binary);
  unsigned count = 0;
  check(cu.function_count(&count, module->handle()));
  std::vector<CUfunction> handles(count);
  if (count > 0) {
    check(cu.functions(handles.data(), count, module->handle()));
  }
  for (CUfunction handle : handles) {
    const char* symbol = nullptr;
    check(cu.function_name(&symbol, handle));
    check(cu.function(&handle, module->handle(), symbol));  // This loads it.
    auto function = std::make_unique<CudaFunction>();
    function->symbol = symbol;
    function->native = handle;
    describe_parameters(*function);
    describe_resources(*function, context.device);
    module->functions.push_back(std::move(function));
  }
  return module;
}

}  // namespace kerntap::compute::cuda
