#pragma once

#include "cli/decision_options.hpp"
#include "cli/tracing_options.hpp"

namespace kerntap::cli {

inline void add_export_options(CLI::App& command, ExportOptions& options) {
  using enum ExportOptions::Target;
  command.add_option("TRACE", options.inputs,
                     "The latest trace by default; for PaStiX, any traces and sample tables");
  add_choice(command, "--to", options.target,
             {{"perfetto", kPerfetto}, {"sqlite", kSqlite}, {"pastix", kPastix}},
             "The tool that is to read it")
      ->required();
  command.add_option("-o,--output", options.output, "The file to write")
      ->type_name("FILE")
      ->required();

  CLI::App& launches = *command.add_option_group("Perfetto and SQLite");
  add_filters(launches, options.criteria, options.last, "--until");
  CLI::App& samples = *command.add_option_group("PaStiX");
  samples.add_flag("--samples", options.writes_samples,
                   "Write its sample file, not its coefficients");
  add_sample_options(samples, options.samples);
  add_variant_options(samples, options.variant);

  command.final_callback([&options, &launches, &samples] {
    for (const CLI::Option* option :
         (options.target == kPastix ? launches : samples).get_options()) {
      if (option->count() > 0) {
        throw CLI::ValidationError(option->get_name(), options.target == kPastix
                                                           ? "it is for --to perfetto and sqlite"
                                                           : "it is for --to pastix");
      }
    }
  });
}

}  // namespace kerntap::cli
