#include "render/diff.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "cli/output.hpp"
#include "read/ending.hpp"

namespace kerntap::cli {
namespace {

/// A gate must not pass because nothing was recorded.
void require_launches(const analysis::Diff& result, size_t side) {
  if (result.counted_calls.at(side) == 0 &&
      std::ranges::none_of(result.kernels, [side](const analysis::KernelDiff& kernel) {
        return std::ranges::any_of(kernel.shapes, [side](const analysis::DiffRow& row) {
          return row.sides.at(side).runs > 0;
        });
      })) {
    throw Failure(result.traces.at(side)->folder().string() +
                  ": has no timed kernel to compare; `kerntap report` may say why");
  }
}

void tell_if_cut_short(const analysis::Diff& result, size_t side) {
  const read::Trace& trace = *result.traces.at(side);
  if (result.runs.at(side) < trace.runs()) {
    tell(fmt::format("{}: run {} is left out, because it failed, was stopped or is still running",
                     trace.folder().string(), trace.runs()));
  } else if (read::is_cut_short(trace)) {
    tell(trace.folder().string() +
         ": its program failed, was stopped or is still running, so it may lack launches; "
         "`kerntap blame` says more");
  }
}

}  // namespace

int diff(const DiffOptions& options) {
  read::Trace before(options.before);
  read::Trace after(options.after);
  const analysis::Diff result = analysis::compare_traces(before, after);
  for (size_t side = 0; side < result.traces.size(); ++side) {
    tell_loss(*result.traces.at(side));
    tell_if_cut_short(result, side);
    require_launches(result, side);
  }
  render::Style style = options.style;
  style.width = terminal_width(stdout);
  if (style.format == render::Format::kJson) {
    write_to(stdout, render::diff_json(result, style.names));
  } else {
    write_to(stdout, style.format == render::Format::kCsv ? render::diff_csv(result, style.names)
                                                          : render::diff_table(result, style));
  }
  if (!options.fail_over_percent) {
    return 0;
  }
  const double percent = *options.fail_over_percent;
  const analysis::Regressions regressions = analysis::find_regressions(result, percent);
  if (regressions.any()) {
    tell(render::regressions_text(result, regressions, percent, style.names));
  }
  return regressions.any() ? kExitFound : 0;
}

}  // namespace kerntap::cli
