#include "features/diff/diff.hpp"
#include "cli/options/option_kinds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/support/output.hpp"
#include "read/ending.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {

namespace {

struct DiffOptions {
  std::string before;
  std::string after;
  Style style;
  std::optional<double> fail_over_percent;
};

/// A gate must not pass because nothing was recorded.
void require_launches(const Diff& result, size_t side) {
  if (result.counted_calls.at(side) == 0 &&
      std::ranges::none_of(result.kernels, [side](const KernelDiff& kernel) {
        return std::ranges::any_of(
            kernel.shapes, [side](const DiffRow& row) { return row.sides.at(side).runs > 0; });
      })) {
    throw Failure(result.traces.at(side)->folder().string() +
                  ": has no timed kernel to compare; `kerntap report` may say why");
  }
}

void tell_if_cut_short(const Diff& result, size_t side) {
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

int diff(const DiffOptions& options) {
  read::Trace before(options.before);
  read::Trace after(options.after);
  const Diff result = compare_traces(before, after);
  for (size_t side = 0; side < result.traces.size(); ++side) {
    tell_loss(*result.traces.at(side));
    tell_if_cut_short(result, side);
    require_launches(result, side);
  }
  Style style = options.style;
  style.width = terminal_width(stdout);
  if (style.format == Format::kJson) {
    write_to(stdout, diff_json(result, style.names));
  } else {
    write_to(stdout, style.format == Format::kCsv ? diff_csv(result, style.names)
                                                  : diff_table(result, style));
  }
  if (!options.fail_over_percent) {
    return 0;
  }
  const double percent = *options.fail_over_percent;
  const Regressions regressions = find_regressions(result, percent);
  if (regressions.any()) {
    tell(regressions_text(result, regressions, percent, style.names));
  }
  return regressions.any() ? kExitFound : 0;
}

}  // namespace

Action define_diff(CLI::App& command) {
  const auto stored = std::make_shared<DiffOptions>();
  DiffOptions& options = *stored;
  command.add_option("BEFORE", options.before, "The trace to compare with")->required();
  command.add_option("AFTER", options.after, "The trace to judge")->required();
  add_style(command, options.style, {{"markdown", Format::kMarkdown}});
  add_quantity(command, "--fail-over", options.fail_over_percent, parse_percent,
               "Exit 1 if the whole, or a kernel that matters to it, is surely slower by more "
               "than this")
      ->type_name("PERCENT");
  return [stored] { return diff(*stored); };
}

}  // namespace kerntap::tool
