#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "cli/latest_trace.hpp"
#include "cli/output.hpp"
#include "cli/suggestions.hpp"
#include "render/profile.hpp"

namespace kerntap::cli {

int show(const ShowOptions& options) {
  read::Trace trace(choose_trace(options.trace));
  const auto profile = analysis::profile_kernel(trace, options.kernel,
                                                shortened_to(trace, options.kernel), options.peaks);
  if (!profile) {
    tell_loss(trace);
    throw Failure(no_match_text(trace, options.kernel));
  }
  render::Style style = options.style;
  style.width = terminal_width(stdout);
  if (style.format == render::Format::kTable) {
    write_to(stdout, render::profile_table(*profile, trace, style));
  } else {
    const auto text =
        style.format == render::Format::kCsv ? render::profile_csv : render::profile_json;
    write_to(stdout, text(*profile, style.names));
  }
  tell_loss(trace);
  return 0;
}

}  // namespace kerntap::cli
