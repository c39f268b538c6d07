// The two ways in which the tap gets between a program and its drivers: as a layer, or by changing
// a driver's own table of functions when the loader ignores layers.
#pragma once

#include <span>

#include "taps/opencl/entry/dispatch.hpp"

namespace kerntap::opencl {

/// Puts the handlers into the table that the objects of `platform`'s driver point to.
void attach_to_driver(cl_platform_id platform);

/// A loader answers clGetExtensionFunctionAddress without any driver's table, by calling the
/// function of that name that the driver exports. This redirects that export, in a driver or in the
/// loader itself. Either can be missed, if its address was taken before the tap was loaded.
void attach_to_lookup(const void* address_in_library);

/// Makes `next` the table after the layer. Returns the table that the loader is to call.
std::span<void* const> attach_as_layer(const Dispatch& next, size_t entries);

}  // namespace kerntap::opencl
