// Matches the name that a user gives to `--capture` with a kernel's symbol.
#pragma once

#include <string>

namespace kerntap::probes {

/// The demangled symbol, or the symbol itself if it is not mangled or is too long to demangle.
std::string demangled(const std::string& symbol);

/// A table shortens a template's arguments, as in `elementwise_kernel<…CUDAFunctor_add…>`. So the
/// words after the pattern's name need only occur in the kernel's full name, in the same order.
bool is_named(const std::string& symbol, std::string pattern);

}  // namespace kerntap::probes
