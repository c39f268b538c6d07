// cuBLAS may round single-precision factors to a shorter type and multiply them on tensor cores,
// which is many times faster. Three settings can allow that, and this file combines them.
#pragma once

#include <cstdint>
#include <string_view>

namespace kerntap::blas {

/// The settings of one call. A setting that the routine lacks is zero.
struct Permissions {
  int64_t compute_type = 0;  ///< A cublasComputeType_t.
  int32_t math_mode = 0;     ///< The handle's cublasMath_t.
};

/// The shortest type that the factors may be rounded to: "f32", "tf32", "f16" or "bf16". The third
/// setting is the environment variable NVIDIA_TF32_OVERRIDE, which is read at the first call.
std::string_view factor_type(const Permissions& permissions);

}  // namespace kerntap::blas
