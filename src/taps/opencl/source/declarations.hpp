// Finds the kernels in a preprocessed source, and resolves the types of their parameters.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "taps/opencl/source/tokens.hpp"

namespace kerntap::opencl {

enum class AddressSpace : char { kUnknown = '?', kLocal = 'l', kOther = 'o' };

struct Parameter {
  std::string name;  ///< Empty where unknown, as is the type.
  /// As drivers write it, such as `uint` or `float4*`. A typedef of such a type is resolved.
  std::string type;
  AddressSpace space = AddressSpace::kUnknown;
  /// Whether the type is OpenCL's own or the source declares it.
  bool is_declared = true;
};

/// The parameters of a program's kernels, by the kernel's name and the number of its parameters.
using Signatures = std::map<std::pair<std::string, size_t>, std::vector<Parameter>>;

/// `tokens` must lack all that is inside braces.
Signatures signatures_in(const Tokens& tokens);

/// Whether `type` is one of OpenCL's numbers, vectors or images, or a pointer to one.
bool is_built_in(std::string_view type);

}  // namespace kerntap::opencl
