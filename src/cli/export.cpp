#include <fmt/core.h>

#include <algorithm>

#include "analysis/loss.hpp"
#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "cli/latest_trace.hpp"
#include "cli/output.hpp"
#include "cli/output_file.hpp"
#include "cli/suggestions.hpp"
#include "render/exports.hpp"
#include "render/notices.hpp"
#include "render/units.hpp"

namespace kerntap::cli {
namespace {

/// The web UI holds about 2 GB, and a file grows on loading.
constexpr uint64_t kMostPerfettoBytes = 500'000'000;

void export_to_perfetto(analysis::Selection& selection, OutputFile& file) {
  uint64_t written = 0;
  const uint64_t missing = render::write_perfetto(selection, [&](std::string_view bytes) {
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
    render::write_sqlite(selection, file.draft());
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
  OutputFile file(options.output);
  analysis::Selection selection(trace, with_patterns(trace, options.criteria), options.last);
  if (options.target == ExportOptions::Target::kPerfetto) {
    export_to_perfetto(selection, file);
  } else {
    export_to_sqlite(selection, file, options.output);
  }
  file.finish();
  tell_unmatched(trace, options.criteria.names);
  const auto has_launches = [](const auto& process) { return process->launch_bytes() > 0; };
  const bool is_empty = std::ranges::none_of(trace.processes(), has_launches);
  if (selection.launches_taken() == 0 && !is_empty) {
    tell(options.output + " holds no launch; `kerntap log` shows what the trace has");
  }
  tell(render::notices(trace, analysis::measure_loss(trace), is_empty));
  return 0;
}

}  // namespace kerntap::cli
