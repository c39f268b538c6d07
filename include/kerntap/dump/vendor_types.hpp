// The narrow types of CUDA and CUTLASS. They are only declared here, so that their headers may come
// before this one, after it or not at all.
#pragma once

#include "types.hpp"

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
// NOLINTBEGIN(bugprone-forward-declaration-namespace, bugprone-macro-parentheses)
#define KERNTAP_VENDOR_TYPE(space, name, ...) \
  namespace space {                           \
  struct name;                                \
  }                                           \
  template <>                                 \
  struct kerntap::DumpType<space::name> : kerntap::DumpAs<__VA_ARGS__> {};

#define KERNTAP_CUDA_TYPE(name, ...) \
  struct name;                       \
  template <>                        \
  struct kerntap::DumpType<name> : kerntap::DumpAs<__VA_ARGS__> {};

KERNTAP_CUDA_TYPE(__half, KERNTAP_TYPE_FLOAT16)
KERNTAP_CUDA_TYPE(__nv_bfloat16, KERNTAP_TYPE_BFLOAT16)
KERNTAP_CUDA_TYPE(__nv_fp8_e4m3, KERNTAP_TYPE_FLOAT8_E4M3)
KERNTAP_CUDA_TYPE(__nv_fp8x2_e4m3, KERNTAP_TYPE_FLOAT8_E4M3, 2)
KERNTAP_CUDA_TYPE(__nv_fp8x4_e4m3, KERNTAP_TYPE_FLOAT8_E4M3, 4)
KERNTAP_CUDA_TYPE(__nv_fp8_e5m2, KERNTAP_TYPE_FLOAT8_E5M2)
KERNTAP_CUDA_TYPE(__nv_fp8x2_e5m2, KERNTAP_TYPE_FLOAT8_E5M2, 2)
KERNTAP_CUDA_TYPE(__nv_fp8x4_e5m2, KERNTAP_TYPE_FLOAT8_E5M2, 4)
KERNTAP_CUDA_TYPE(__nv_fp4_e2m1, KERNTAP_TYPE_FLOAT4_E2M1)
KERNTAP_CUDA_TYPE(__nv_fp4x2_e2m1, KERNTAP_TYPE_FLOAT4_E2M1, 2, 4)
KERNTAP_CUDA_TYPE(__nv_fp4x4_e2m1, KERNTAP_TYPE_FLOAT4_E2M1, 4, 4)
KERNTAP_VENDOR_TYPE(nvcuda::wmma::precision, tf32, KERNTAP_TYPE_TFLOAT32)
KERNTAP_VENDOR_TYPE(nvcuda::wmma::experimental::precision, s4, KERNTAP_TYPE_INT4)
KERNTAP_VENDOR_TYPE(nvcuda::wmma::experimental::precision, u4, KERNTAP_TYPE_UINT4)
KERNTAP_VENDOR_TYPE(cutlass, half_t, KERNTAP_TYPE_FLOAT16)
KERNTAP_VENDOR_TYPE(cutlass, bfloat16_t, KERNTAP_TYPE_BFLOAT16)
KERNTAP_VENDOR_TYPE(cutlass, tfloat32_t, KERNTAP_TYPE_TFLOAT32)
KERNTAP_VENDOR_TYPE(cutlass, float_e4m3_t, KERNTAP_TYPE_FLOAT8_E4M3)
KERNTAP_VENDOR_TYPE(cutlass, float_e5m2_t, KERNTAP_TYPE_FLOAT8_E5M2)
KERNTAP_VENDOR_TYPE(cutlass, float_e2m1_t, KERNTAP_TYPE_FLOAT4_E2M1)
KERNTAP_VENDOR_TYPE(cutlass, uint128_t, KERNTAP_TYPE_UINT128)

#undef KERNTAP_CUDA_TYPE
#undef KERNTAP_VENDOR_TYPE

namespace cutlass {
template <int Bits, bool Signed>
struct integer_subbyte;
}

template <bool Signed>
struct kerntap::DumpType<cutlass::integer_subbyte<4, Signed>>
    : kerntap::DumpAs<Signed ? KERNTAP_TYPE_INT4 : KERNTAP_TYPE_UINT4> {};
// NOLINTEND(bugprone-forward-declaration-namespace, bugprone-macro-parentheses)
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
