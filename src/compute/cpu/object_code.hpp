// Puts a compiler's object file into this process, with no need of that compiler.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "compute/driver.hpp"

namespace kerntap::compute {

/// Takes position-independent x86-64 code with no writable data. Its global functions become the
/// module's. It may call those that `host_function` finds.
std::shared_ptr<Module> load_object_code(std::string_view object);

/// The address of a function in libm, libmvec or the compiler's runtime, or null.
void* host_function(const std::string& symbol);

}  // namespace kerntap::compute
