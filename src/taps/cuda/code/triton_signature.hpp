// Reads a Triton kernel's parameters from the files that Triton keeps beside its cubin.
//
// The cubin itself names no parameter. The IR beside it declares exactly those that the kernel
// takes, so it lacks the constexpr ones and those that Triton has specialized away:
//
//     tt.func public @add(%x_ptr: !tt.ptr<f32> loc("x_ptr"(#loc)), %n: i32 loc("n"(#loc)))
//
// Before Triton 3.5 it has no names. Triton then appends pointers to scratch memory, and the
// kernel's metadata tells which.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerntap::cuda {

struct TritonParameter {
  std::string name;  ///< Empty where unknown, as is the type.
  std::string type;  ///< As Triton's signatures have it, such as `*fp32` or `i32`.
  size_t size = 0;   ///< 0 where unknown.
};

struct TritonSignature {
  std::string kernel;
  std::vector<TritonParameter> parameters;

  /// Forgets each name and type in which `other` differs. Returns false if it has another number
  /// of parameters.
  bool keep_common(const TritonSignature& other);
};

/// Nothing if no IR lies beside the cubin.
std::optional<TritonSignature> read_triton_signature(std::string_view cubin_path);

}  // namespace kerntap::cuda
