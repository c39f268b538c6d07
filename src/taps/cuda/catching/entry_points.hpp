// Gives the program the tap's own entry points in place of the driver's functions.
//
// The watcher loads the tap as soon as the driver has been relocated, before anyone can have stored
// a function's address. Redirecting the driver's symbols then serves programs that link to it, and
// those that use dlsym. The CUDA runtime, whether shared or static, asks cuGetProcAddress instead.
// That returns the same addresses as the symbols had, so its answers are replaced one by one.
#pragma once

namespace kerntap::cuda {

/// Redirects each copy of the driver that is loaded and not yet redirected.
void redirect_drivers();

/// Whether the program's calls pass through the entry points.
bool has_entry_points();

}  // namespace kerntap::cuda
