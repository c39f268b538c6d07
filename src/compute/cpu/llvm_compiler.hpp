// The CPU's compiler, which loads LLVM at run time.
#pragma once

#include <memory>

#include "compute/driver.hpp"

namespace kerntap::compute {

/// Compiles LLVM's textual IR for this process. Each function's `native` is its address. Only a
/// compile loads LLVM, so code from the disk cache starts in a fraction of that time.
std::unique_ptr<Compiler> make_llvm_compiler();

}  // namespace kerntap::compute
