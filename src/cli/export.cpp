// `kerntap export`: writes a trace for Perfetto, SQLite, flame-graph tools or PaStiX.
#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/export_pastix.hpp"
#include "cli/options/filters.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/options/samples.hpp"
#include "cli/support/latest_trace.hpp"
#include "cli/support/output.hpp"
#include "cli/support/output_file.hpp"
#include "cli/support/suggestions.hpp"
#include "export/exports.hpp"
#include "features/common/notices.hpp"
#include "output/units.hpp"
#include "query/loss.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {

namespace {

/// The web UI holds about 2 GB, and a file grows on loading.
constexpr uint64_t kMostPerfettoBytes = 500'000'000;

void export_to_perfetto(Selection& selection, OutputFile& file) {
  uint64_t written = 0;
  const uint64_t missing = write_perfetto(selection, [&](std::string_view bytes) {
    file.write(bytes);
    written += bytes.size();
  });
  if (missing > 0) {
    tell(fmt::format(
        "{} no arrow: the launch that was waited for is not exported, or is too far back",
        counted(missing, "dependency has", "dependencies have")));
  }
  if (written > kMostPerfettoBytes) {
    tell(
        fmt::format("{} may be too much for Perfetto's web UI; cut it down with --from and "
                    "--until, --name or --last",
                    bytes_text(written)));
  }
}

void export_to_sqlite(Selection& selection, const OutputFile& file, const std::string& name) {
  if (file.draft().empty()) {
    throw Failure(name + ": SQLite needs a regular file");
  }
  try {
    write_sqlite(selection, file.draft());
  } catch (const DatabaseError& error) {
    throw Failure(fmt::format("{}: cannot write it: {}", name, error.what()));
  }
}

int export_to(const ExportOptions& options) {
  if (options.target == ExportOptions::Target::kPastix) {
    return export_to_pastix(options);
  }
  if (options.inputs.size() > 1) {
    throw Failure("Perfetto, SQLite and folded stacks take one trace at a time");
  }
  read::Trace trace(choose_trace(options.inputs.empty() ? "" : options.inputs[0]));
  OutputFile file(options.output);
  Selection selection(trace, with_patterns(trace, options.criteria), options.last);
  if (options.target == ExportOptions::Target::kPerfetto) {
    export_to_perfetto(selection, file);
  } else if (options.target == ExportOptions::Target::kFolded) {
    tell(write_folded(selection, [&file](std::string_view text) { file.write(text); }));
  } else {
    export_to_sqlite(selection, file, options.output);
  }
  file.finish();
  tell_problems(trace);
  tell_unmatched(selection);
  const bool is_empty = has_no_launch_records(trace);
  if (selection.launches_taken() == 0 && !is_empty) {
    tell(options.output + " holds no launch; `kerntap log` shows what the trace has");
  }
  tell_of_light_mode(trace);
  tell(notices(trace, measure_loss(trace), is_empty));
  return 0;
}

}  // namespace

Action define_export(CLI::App& command) {
  const auto stored = std::make_shared<ExportOptions>();
  ExportOptions& options = *stored;
  using enum ExportOptions::Target;
  command.add_option("TRACE", options.inputs,
                     "The latest trace by default; for PaStiX, any traces and sample tables");
  add_choice(
      command, "--to", options.target,
      {{"perfetto", kPerfetto}, {"sqlite", kSqlite}, {"folded", kFolded}, {"pastix", kPastix}},
      "The format; flame-graph tools read folded stacks")
      ->required();
  command.add_option("-o,--output", options.output, "The file to write")
      ->type_name("FILE")
      ->required();

  CLI::App& launches = *command.add_option_group("Perfetto, SQLite and folded stacks");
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
        throw CLI::ValidationError(option->get_name(),
                                   options.target == kPastix
                                       ? "it is for --to perfetto, sqlite and folded"
                                       : "it is for --to pastix");
      }
    }
  });
  return [stored] { return export_to(*stored); };
}

}  // namespace kerntap::tool
