// The options that name what dumps are compared with.
#pragma once

#include "cli/options/dump_references.hpp"
#include "cli/options/option_kinds.hpp"

namespace kerntap::tool {

inline void add_reference_options(CLI::App& command, ReferenceOptions& options) {
  add_text(command, "--against", options.path, "Compare the dumps with a trace or a .npy file")
      ->type_name("PATH");
  add_text(command, "--against-label", options.label,
           "Compare with this label, of that trace or else of this one")
      ->type_name("LABEL");
  add_numbers(command, "--against-launch", options.launches,
              "Only these launches of the reference");
  add_quantity(command, "--rtol", options.tolerance.relative, parse_tolerance,
               "Relative tolerance; by default 0, or one rounding if the types differ")
      ->type_name("X");
  add_quantity(command, "--atol", options.tolerance.absolute, parse_tolerance,
               "Absolute tolerance; 0 by default")
      ->type_name("X");
}

}  // namespace kerntap::tool
