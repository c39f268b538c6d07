// Keeps the machine code of the kernels that may be captured.
//
// CUPTI shows each cubin as the driver loads it, after the driver has unpacked or compiled it. But
// it does not say which handle the cubin belongs to, and kernels often share a name. So a cubin is
// taken to be of the next image whose handles the loading thread uses.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

struct Cubin {
  /// A variable in global or constant memory.
  struct Variable {
    std::string name;
    std::vector<uint64_t> loaded_addresses;  ///< As in capture::Region.
  };

  std::string bytes;
  std::vector<std::string> functions;  ///< Sorted.
  std::vector<Variable> variables;
};

// CUPTI's callbacks call these two.
void note_loaded_cubin(CUcontext context, const CUpti_ModuleResourceData& module);
void note_unloaded_cubin(const CUpti_ModuleResourceData& module);

/// Says that the cubins which this thread has just loaded are of the image with that number.
void claim_cubins_for(uint64_t image);

/// The cubin of a kernel. `image` may be 0 if it is unknown. Throws probes::Refused.
std::shared_ptr<const Cubin> cubin_of(CUcontext context, uint64_t image, const std::string& symbol);

}  // namespace kerntap::cuda
