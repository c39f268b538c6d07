// The parts of CUDA's back end.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "compute/cuda/api.hpp"
#include "compute/driver.hpp"
#include "compute/spin_lock.hpp"

namespace kerntap::compute::cuda {

struct Context {
  CUcontext handle = nullptr;
  CUdevice device = 0;
  std::array<size_t, 3> grid_limits{};

  /// Events that can be reused: those without timing, and those with it.
  std::array<std::vector<CUevent>, 2> spare_events;
  SpinLock spare_lock;
};

class CudaFunction final : public Function {
 public:
  [[nodiscard]] CUfunction handle() const { return static_cast<CUfunction>(native); }

  size_t best_block = 0;  ///< The driver's choice, without dynamic shared memory.
  std::atomic<size_t> allowed_shared_bytes = 0;
  std::mutex mutex;  ///< For raising that.
};

std::unique_ptr<Stream> make_stream(Context& context);

/// Throws Unavailable.
std::unique_ptr<Compiler> make_compiler(const Context& context);

/// From a cubin or PTX.
std::shared_ptr<Module> load_module(const Context& context, const std::string& binary);

}  // namespace kerntap::compute::cuda
