#include <fmt/core.h>

#include "analysis/loss.hpp"
#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "cli/latest_trace.hpp"
#include "cli/output.hpp"
#include "cli/output_file.hpp"
#include "render/exports.hpp"
#include "render/notices.hpp"
#include "render/units.hpp"

namespace kerntap::cli {
namespace {

/// The web UI holds about 2 GB, and a file grows on loading.
constexpr uint64_t kMostPerfettoBytes = 500'000'000;

void export_to_perfetto(analysis::Selection& selection, OutputFile& file) {
  uint64_t written = 0;
  const uint64_t missing =
      render::write_perfetto(selection, render::Names::kFull, [&](std::string_view bytes) {
        file.write(bytes);
        written += bytes.size();
      });
  if (missing > 0) {
    tell(fmt::format(
        "{} no arrow: the launch that was waited for is not exported, or is too far back",
        render::counted(missing, "dependency has", "dependencies have")));
  }
  if (written > kMostPerfettoBytes) {
    tell(
        fmt::format("{} may be too much for Perfetto's web UI; cut it down with --from and "
                    "--until, --name or --last",
                    render::bytes_text(written)));
  }
}

void export_to_sqlite(analysis::Selection& selection, const OutputFile& file,
                      const std::string& name) {
  if (file.draft().empty()) {
    throw Failure(name + ": SQLite needs a regular file");
  }
  try {
    render::write_sqlite(selection, render::Names::kFull, file.draft());
  } catch (const render::DatabaseError& error) {
    throw Failure(fmt::format("{}: cannot write it: {}", name, error.what()));
  }
}

}  // namespace

int export_to(const ExportOptions& options) {
  if (options.target == ExportOptions::Target::kPastix) {
    return export_to_pastix(options);
  }
  if (options.inputs.size() > 1) {
    throw Failure("Perfetto and SQLite take one trace at a time");
  }
  read::Trace trace(choose_trace(options.inputs.empty() ? "" : options.inputs[0]));
  std::error_code ignored;
  const std::filesystem::path output = std::filesystem::weakly_canonical(options.output, ignored);
  if (read::Trace::owns(output) &&
      std::filesystem::equivalent(output.parent_path(), trace.folder(), ignored)) {
    throw Failure(options.output + ": is a part of the trace; choose another name with -o");
  }
  OutputFile file(options.output);
  analysis::Selection selection(trace, options.criteria, options.last);
  if (options.target == ExportOptions::Target::kPerfetto) {
    export_to_perfetto(selection, file);
  } else {
    export_to_sqlite(selection, file, options.output);
  }
  file.finish();
  const bool is_empty = selection.launches_read() == 0 && options.criteria.pids.empty();
  tell(render::notices(trace, analysis::measure_loss(trace), is_empty));
  return 0;
}

}  // namespace kerntap::cli
