#include <fmt/core.h>

#include <array>

#include "cli/commands.hpp"
#include "cli/latest_trace.hpp"
#include "cli/output.hpp"
#include "cli/start/new_trace.hpp"
#include "render/csv.hpp"
#include "render/json.hpp"
#include "render/text.hpp"

namespace kerntap::cli {
namespace {

std::string exports_text(const Environment& changes, render::Format format) {
  constexpr auto kColumns = std::to_array<std::string_view>({"name", "value"});
  std::string exports;
  std::string rows = render::csv_header(kColumns);
  render::Record variables;
  for (const auto& [name, value] : changes) {
    exports += value ? fmt::format("export {}={}\n", name, render::shell_quote(*value))
                     : fmt::format("unset {}\n", name);
    render::append_csv_row(rows, kColumns, {{"name", name}, {"value", value}});
    variables.push_back({name, value});
  }
  if (format == render::Format::kJson) {
    return render::json_document(variables);
  }
  return format == render::Format::kCsv ? rows : exports;
}

}  // namespace

int env(const EnvOptions& options) {
  const read::Manifest manifest = plan_recording(options.record, {});
  const std::optional<Job> job = current_job();
  const NewTrace trace(options.record.output, options.record.force, manifest, job);
  if (!job || job->task == 0) {
    remember_latest_trace(trace.folder());
  }
  write_to(stdout,
           exports_text(recording_environment(options.record, manifest, trace.folder(), job),
                        options.style.format));
  return 0;
}

}  // namespace kerntap::cli
