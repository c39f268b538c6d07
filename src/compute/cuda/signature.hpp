#pragma once

#include <string>
#include <vector>

#include "kerntap/compute/argument.hpp"

namespace kerntap::compute {

/// What a C++ kernel's symbol tells. That of an `extern "C"` one has only a name.
struct Signature {
  std::string name;
  std::string whole;
  std::vector<Parameter> parameters;
};

Signature signature_of(const std::string& symbol);

}  // namespace kerntap::compute
