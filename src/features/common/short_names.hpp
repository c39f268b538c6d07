// Shortens the long names that C++ templates give to kernels.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "output/style.hpp"
#include "read/catalog.hpp"

namespace kerntap::tool {

/// Gives each kernel a different printable name of at most `width` columns. A name first loses
/// its namespaces, and then the template arguments that do not set it apart:
/// `vectorized_elementwise_kernel<…CUDAFunctor_add…>`. It never loses its variant.
std::vector<std::string> short_names(std::span<const read::Kernel* const> kernels, size_t width);

/// The demangled name or, on request, the symbol.
const std::string& long_name(const read::Kernel& kernel, Names names);

/// The long name for people. It is printable, and ends with the kernel's variant if it has one.
std::string long_label(const read::Kernel& kernel, Names names);

}  // namespace kerntap::tool
