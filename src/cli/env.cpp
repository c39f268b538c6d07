// `kerntap env` makes a trace, and prints the environment variables that record into it.
#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/options/captures.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/options/recording.hpp"
#include "cli/support/latest_trace.hpp"
#include "cli/support/output.hpp"
#include "output/document.hpp"
#include "output/text.hpp"
#include "run/folder/new_trace.hpp"

namespace kerntap::tool {

namespace {

struct EnvOptions {
  RecordOptions record;
  CaptureOptions captures;
  Style style;
};

/// A shell evaluates this, so its values must not be wrapped or made printable as a document's are.
std::string shell_commands(const Environment& changes) {
  std::string commands;
  for (const auto& [name, value] : changes) {
    commands += value ? fmt::format("export {}={}\n", name, shell_quote(*value))
                      : fmt::format("unset {}\n", name);
  }
  return commands;
}

/// In JSON it is one object with a key for each variable. The other formats have a row for each.
Document variables_document(const Environment& changes) {
  using Variable = Environment::value_type;
  const ColumnList<Variable> columns = {
      {"name", "NAME", Unit::kText, &Variable::first, {.is_label = true}},
      Column<Variable>("value", "VALUE", Unit::kText, &Variable::second)
          .shown_as([](const Variable& variable) {
            return variable.second ? literal(*variable.second) : std::string("(unset)");
          })};
  Document document;
  for (const auto& [name, value] : changes) {
    document.field(name, value);
  }
  document.table(columns, changes, {.is_main = true});
  return document;
}

int env(const EnvOptions& options) {
  RecordingPlan plan = plan_recording(options.record, {});
  plan.capture_orders = plan_captures(options.captures, plan).orders;
  tell(plan.warnings);
  const std::optional<Job> job = current_job();
  const NewTrace trace(options.record.output, options.record.force, plan.manifest, job);
  if (const auto& warning = trace.warning()) {
    tell(*warning);
  }
  if (!job || job->task == 0) {
    remember_latest_trace(trace.folder());
  }
  const Environment changes = recording_environment(plan, trace.folder(), job);
  if (options.style.format == Format::kTable) {
    write_to(stdout, shell_commands(changes));
  } else {
    print_document(variables_document(changes), options.style);
  }
  return 0;
}

}  // namespace

Action define_env(CLI::App& command) {
  const auto stored = std::make_shared<EnvOptions>();
  add_record_options(command, stored->record);
  add_capture_options(command, stored->captures);
  add_format(command, stored->style.format);
  return [stored] { return env(*stored); };
}

}  // namespace kerntap::tool
