// The options that turn traces and tables into samples for cost models.
#pragma once

#include "cli/options/option_kinds.hpp"
#include "cli/options/sample_inputs.hpp"

namespace kerntap::tool {

inline void add_sample_options(CLI::App& command, SampleOptions& options) {
  using read::pastix::Version;
  add_quantity(command, "--warm-up", options.limits.warm_up, parse_count,
               "Leave out each process's first N launches of a kernel; 1 by default")
      ->type_name("N");
  add_parsed(
      command, "--column",
      [&options](const std::string& text) { add_column_hint(options.table.hints, text); },
      "The table's column NAME holds ROLE: kernel, time, m, n, k, bytes, threads, flops, "
      "precision, device, batch or unit; it can be repeated")
      ->type_name("ROLE=NAME")
      ->trigger_on_parse();
  command
      .add_option("--kernel-name", options.table.kernel,
                  "The kernel of a table that has no column for it; the file's name by default")
      ->type_name("NAME");
  add_choice(command, "--time-unit", options.table.hints.unit_seconds,
             {{"s", 1.0}, {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}},
             "The unit of a table's times, where it states none; s by default");
  add_choice(command, "--decimal", options.table.decimal_mark, {{"point", '.'}, {"comma", ','}},
             "A table's decimal mark, where its numbers do not show it");
  add_choice(command, "--pastix-version", options.table.pastix_version,
             {{"6.1", Version::kSixOne}, {"6.4", Version::kSixFour}},
             "The numbering of the kernels in PaStiX's sample files");
}

inline void add_variant_options(CLI::App& command, VariantOptions& options) {
  command.add_option("--precision", options.precision, "Only this one, such as f64 or d")
      ->type_name("TYPE");
  command.add_option("--device", options.device, "Only the one with this in its name")
      ->type_name("NAME");
}

}  // namespace kerntap::tool
