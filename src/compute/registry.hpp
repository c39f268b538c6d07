// Lists the process's devices, and opens them by name.
#pragma once

#include <string_view>
#include <vector>

#include "compute/device_state.hpp"

namespace kerntap::compute {

std::vector<DeviceInfo> list_devices();
DeviceState& open_device(std::string_view id);

}  // namespace kerntap::compute
