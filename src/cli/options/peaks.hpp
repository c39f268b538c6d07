// The options that state a device's peak rates, for a roofline.
#pragma once

#include "cli/options/option_kinds.hpp"
#include "hardware/roofline.hpp"

namespace kerntap::tool {

inline void add_peaks(CLI::App& command, Peaks& peaks) {
  add_quantity(command, "--peak-flops", peaks.flops_per_second, parse_rate,
               "The roofline's ceiling in flop/s, such as 67T")
      ->type_name("RATE");
  add_quantity(command, "--peak-bandwidth", peaks.bytes_per_second, parse_rate,
               "Its ceiling in bytes a second, such as 900GB/s")
      ->type_name("RATE");
}

}  // namespace kerntap::tool
