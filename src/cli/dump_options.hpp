// The options that choose dumps, and what they are compared with.
#pragma once

#include "cli/commands.hpp"
#include "cli/option_kinds.hpp"

namespace kerntap::cli {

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

inline void add_dump_options(CLI::App& command, DumpOptions& options) {
  analysis::DumpQuery& query = options.query;
  add_trace(command, options.trace);
  add_format(command, options.style.format, {{"jsonl", render::Format::kJsonLines}});
  add_text(command, "--label", query.label,
           "Print this label's values; without it, list the labels")
      ->type_name("LABEL");
  add_numbers(command, "--launch", query.launches, "Only these launches, such as 5, 0-31 or 1,4-7");
  add_numbers(command, "--pass", query.passes, "Only these of each thread's calls, from 0");
  add_numbers(command, "--block", query.blocks, "Only these blocks, numbered with x fastest");
  add_numbers(command, "--warp", query.warps, "Only these warps of each block");
  add_numbers(command, "--thread", query.threads, "Only these threads of each block");
  add_numbers(command, "--line", query.lines, "Only the calls at these source lines");
  add_numbers(command, "--pid", query.pids, "Only these processes");
  add_numbers(command, "--rank", query.ranks, "Only these ranks of a job");
  auto* hex = command.add_flag("--hex", options.hex, "Print, save or compare the values' bits");
  auto* statistics =
      command.add_flag("--stats", options.statistics, "Give each label's statistics");
  auto* first_nan = command
                        .add_flag("--first-nan", options.first_nan,
                                  "Find the earliest NaN or infinity; exit 1 if there is one")
                        ->excludes(statistics);
  auto* npy = add_text(command, "--npy", options.npy, "Write the values for NumPy")
                  ->type_name("FILE")
                  ->excludes(statistics, first_nan);
  add_reference_options(command, options.reference);
  for (const char* flag : {"--against", "--against-label"}) {
    CLI::Option* against = command.get_option(flag)->excludes(statistics, first_nan, npy);
    against->description(against->get_description() + "; exit 1 if they differ");
  }
  hex->excludes("--rtol", "--atol");
}

}  // namespace kerntap::cli
