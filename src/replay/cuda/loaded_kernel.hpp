// The captured or the edited kernel, loaded and ready to launch.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "replay/cuda/driver.hpp"
#include "replay/device.hpp"

namespace kerntap::replay::cuda {

/// Its functions throw ReplayError.
class LoadedKernel {
 public:
  LoadedKernel(const Job& job, Variant variant, int capability);

  [[nodiscard]] const Translation& translation() const { return translation_; }

  /// Where a region lies. It is 0 for a variable that an edited module lacks.
  [[nodiscard]] CUdeviceptr address_of(size_t region) const { return addresses_[region]; }

  /// Launches it into the default stream, and returns what the driver says.
  CUresult launch();

 private:
  void find_variables(const Job& job);
  void translate_functions(const Job& job, size_t region);
  void apply_settings(const capture::Start& start, bool has_own_code);

  std::unique_ptr<CUmod_st, CUresult (*)(CUmodule)> module_;
  CUfunction function_ = nullptr;
  CUlaunchConfig config_{};
  std::vector<CUlaunchAttribute> attributes_;
  std::vector<CUdeviceptr> addresses_;
  Translation translation_;
  std::vector<std::string> arguments_;
  std::vector<void*> pointers_;
};

}  // namespace kerntap::replay::cuda
