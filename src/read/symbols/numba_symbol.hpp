// Reads the symbols of Numba's kernels.
//
// Numba mangles a Python function much as C++ would. It adds two ABI tags: the number of the
// compilation, and the compiler's flags in about a hundred letters. The types that follow are those
// of the Python arguments, and one of those can take many of the kernel's parameters.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "read/symbols/symbol.hpp"

namespace kerntap::read {

/// The parameters through which Numba passes an array. Its shape follows them, and then its
/// strides, with one parameter for each dimension. All are 64 bits wide.
enum NumbaArrayField : size_t { kMemInfo, kParent, kItemCount, kItemBytes, kData, kArrayFields };

/// Nothing if the symbol is not Numba's. The name has the argument types as a signature in Python
/// has them: `__main__::axpy<float32[::1], float64[:, :], float32>`. An array's type stands at the
/// first of its parameters.
std::optional<Symbol> read_numba_symbol(std::string_view symbol);

/// How many dimensions one of those array types has. Nothing for any other type.
std::optional<size_t> numba_array_dimensions(std::string_view type);

}  // namespace kerntap::read
