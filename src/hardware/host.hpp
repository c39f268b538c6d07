// The machine that kerntap itself is running on.
#pragma once

#include <string>

namespace kerntap::tool {

/// The processor's model. Empty if the system does not say.
std::string host_cpu();

std::string host_name();

/// The first call of each keeps all the cores that it may use busy for about a tenth of a second.
double measure_single_flops_per_second();
double measure_bytes_per_second();

}  // namespace kerntap::tool
