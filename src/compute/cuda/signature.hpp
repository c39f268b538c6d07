// Reads a CUDA kernel's parameter types from its mangled name.
#pragma once

#include <string>
#include <vector>

#include "kerntap/compute/argument.hpp"

namespace kerntap::compute {

/// What a C++ kernel's symbol says about it. The symbol of an `extern "C"` kernel gives only a
/// name.
struct Signature {
  std::string name;
  std::string whole;
  std::vector<Parameter> parameters;
};

Signature signature_of(const std::string& symbol);

}  // namespace kerntap::compute
