// Enters CUDA's devices and CUPTI's clock into the trace's catalog.
#pragma once

#include <cstdint>

#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

/// The number of the clock that all of CUPTI's times are on.
uint32_t cupti_clock();

/// Whether the caller may call the driver. A callback that delivers records must not.
enum class DriverAccess : uint8_t { kAllowed, kForbidden };

/// The catalog's id for the device that the driver numbers `ordinal`.
uint32_t device_id(uint32_t ordinal, DriverAccess access);

}  // namespace kerntap::cuda
