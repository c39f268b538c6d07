#include "features/show/show.hpp"
#include "cli/commands.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/options/peaks.hpp"
#include "cli/support/latest_trace.hpp"
#include "cli/support/output.hpp"
#include "cli/support/suggestions.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {

namespace {

struct ShowOptions {
  std::string trace;
  std::string kernel;
  Style style;
  Peaks peaks;
};

int show(const ShowOptions& options) {
  read::Trace trace(choose_trace(options.trace));
  const auto profile =
      profile_kernel(trace, options.kernel, shortened_to(trace, options.kernel), options.peaks);
  if (!profile) {
    tell_loss(trace);
    throw Failure(no_match_text(trace, options.kernel));
  }
  Style style = options.style;
  style.width = terminal_width(stdout);
  if (style.format == Format::kTable) {
    write_to(stdout, profile_table(*profile, trace, style));
  } else {
    const auto text = style.format == Format::kCsv ? profile_csv : profile_json;
    write_to(stdout, text(*profile, style.names));
  }
  tell_loss(trace);
  return 0;
}

}  // namespace

Action define_show(CLI::App& command) {
  const auto stored = std::make_shared<ShowOptions>();
  ShowOptions& options = *stored;
  add_trace(command, options.trace);
  command
      .add_option("--kernel,--name", options.kernel, "The kernel or work; * and ? are wildcards")
      ->type_name("NAME")
      ->required();
  add_style(command, options.style);
  add_peaks(command, options.peaks);
  return [stored] { return show(*stored); };
}

}  // namespace kerntap::tool
