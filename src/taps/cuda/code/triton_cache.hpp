// Finds a loaded cubin in Triton's cache, for the names and types of its kernel's parameters.
//
// A file counts only if it has exactly the cubin's bytes. The tap tries, in this order:
//
// 1. the file that the driver was asked to load, as torch.compile's own launcher does;
// 2. the files that Python has opened, which is how Triton itself gets a cubin, even one that it
//    has just compiled;
// 3. all files in the caches, for a kernel that another process has compiled and sent over, as
//    torch.compile's workers do. Only this depends on the size of a cache, so its time is limited.
//
// Two specializations can have equal cubins and different parameters. If several files match, only
// what they agree on is kept.
#pragma once

#include <memory>
#include <string_view>

#include "taps/cuda/code/triton_signature.hpp"

namespace kerntap::cuda {

/// Call it once, when the tap starts.
void watch_triton_cache();

/// Looks a compiled kernel up in Triton's cache, and returns its signature, or null if it is not
/// there. `path` is the file that the cubin was loaded from, or null if it came from memory.
std::shared_ptr<const TritonSignature> find_triton_signature(std::string_view cubin,
                                                             const char* path);

}  // namespace kerntap::cuda
