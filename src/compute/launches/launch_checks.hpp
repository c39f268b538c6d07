// What a launch must satisfy before a driver sees it. Some drivers' own answer is a crash.
#pragma once

#include <span>

#include "compute/driver.hpp"

namespace kerntap::compute {

Geometry geometry_of(const LaunchOptions& options, const Function& function);

/// Checks the arguments, and points each buffer and null pointer at its handle.
void check_arguments(std::span<Argument> arguments, const Function& function,
                     const Geometry& geometry);

}  // namespace kerntap::compute
