// The numbers here are part of cuBLAS's binary interface, so the tap builds without its headers.
#include "taps/blas/cublas_precision.hpp"

#include <cstdlib>

namespace kerntap::blas {
namespace {

constexpr int64_t kComputePedantic = 69;
constexpr int64_t kComputeFastHalf = 74;
constexpr int64_t kComputeFastBfloat = 75;
constexpr int64_t kComputeFastTf32 = 77;
constexpr int64_t kComputeEmulated = 78;

constexpr int32_t kMathTensorOp = 1;
constexpr int32_t kMathPedantic = 2;
constexpr int32_t kMathTf32 = 3;
constexpr int32_t kMathRoundingBits = 3;  // The higher bits are flags that round no factor.

/// '0' forbids TF32, and '1' allows it in every call that is not pedantic.
char tf32_override() {
  static const char setting = [] {
    const char* text = std::getenv("NVIDIA_TF32_OVERRIDE");
    return text != nullptr ? text[0] : '\0';
  }();
  return setting;
}

}  // namespace

std::string_view factor_type(const Permissions& permissions) {
  const std::string_view tf32_if_allowed = tf32_override() == '0' ? "f32" : "tf32";
  switch (permissions.compute_type) {
    case kComputeFastHalf:
      return "f16";
    case kComputeFastBfloat:
      return "bf16";
    case kComputeFastTf32:
      return tf32_if_allowed;
    case kComputePedantic:
    case kComputeEmulated:
      return "f32";
    default:
      break;
  }
  const int32_t mode = permissions.math_mode & kMathRoundingBits;
  if (mode == kMathPedantic) {
    return "f32";
  }
  if (mode == kMathTf32 || tf32_override() == '1') {
    return tf32_if_allowed;
  }
  // This older mode means CUBLAS_COMPUTE_32F_FAST_16F. The algorithms that have TENSOR_OP in their
  // names are documented to mean the same, but they round nothing, and CuPy always asks for one.
  return mode == kMathTensorOp ? "f16" : "f32";
}

}  // namespace kerntap::blas
