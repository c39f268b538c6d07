#include <fmt/core.h>

#include <array>

#include "cli/commands.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/options/recording.hpp"
#include "cli/support/latest_trace.hpp"
#include "cli/support/output.hpp"
#include "output/csv.hpp"
#include "output/json.hpp"
#include "output/text.hpp"
#include "run/folder/new_trace.hpp"

namespace kerntap::tool {

namespace {

struct EnvOptions {
  RecordOptions record;
  Style style;
};

std::string exports_text(const Environment& changes, Format format) {
  constexpr auto kColumns = std::to_array<std::string_view>({"name", "value"});
  std::string exports;
  std::string rows = csv_header(kColumns);
  Record variables;
  for (const auto& [name, value] : changes) {
    exports += value ? fmt::format("export {}={}\n", name, shell_quote(*value))
                     : fmt::format("unset {}\n", name);
    append_csv_row(rows, kColumns, {{"name", name}, {"value", value}});
    variables.push_back({name, value});
  }
  if (format == Format::kJson) {
    return json_document(variables);
  }
  return format == Format::kCsv ? rows : exports;
}

int env(const EnvOptions& options) {
  const RecordingPlan plan = plan_recording(options.record, {});
  tell(plan.warnings);
  const std::optional<Job> job = current_job();
  const NewTrace trace(options.record.output, options.record.force, plan.manifest, job);
  if (const auto& warning = trace.warning()) {
    tell(*warning);
  }
  if (!job || job->task == 0) {
    remember_latest_trace(trace.folder());
  }
  write_to(stdout,
           exports_text(recording_environment(plan, trace.folder(), job), options.style.format));
  return 0;
}

}  // namespace

Action define_env(CLI::App& command) {
  const auto stored = std::make_shared<EnvOptions>();
  EnvOptions& options = *stored;
  add_record_options(command, options.record);
  add_format(command, options.style.format);
  return [stored] { return env(*stored); };
}

}  // namespace kerntap::tool
