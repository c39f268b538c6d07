// Short benchmarks of the machine that kerntap itself is running on, for the CPU's roofline.
#pragma once

namespace kerntap::tool {

/// The first call of each keeps all the cores that it may use busy for about a tenth of a second.
double measure_single_flops_per_second();
double measure_bytes_per_second();

}  // namespace kerntap::tool
