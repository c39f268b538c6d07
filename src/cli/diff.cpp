// `kerntap diff`: compares two traces, and can fail a build that got slower.
#include "features/diff/diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cli/commands.hpp"
#include "cli/options/filters.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/support/output.hpp"
#include "cli/support/suggestions.hpp"
#include "read/ending.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {

namespace {

struct DiffOptions {
  std::string before;
  std::string after;
  Style style;
  DiffView view = DiffView::kKernel;
  DiffScope scope;
  bool is_whole = false;
  std::optional<double> fail_over_percent;
};

/// A gate must not pass because nothing was recorded or selected.
void require_launches(const Diff& result, size_t side) {
  const auto is_timed = [side](const DiffRow& row) { return row.sides.at(side).runs > 0; };
  const auto has_timed_row = [&is_timed](const KernelDiff& kernel) {
    return is_timed(kernel.summary()) || std::ranges::any_of(kernel.shapes, is_timed);
  };
  const TraceRuns& own = result.sides.at(side);
  const bool is_filtered = !own.scope.is_everything();
  if (own.counted_calls > 0 || std::ranges::any_of(result.kernels, has_timed_row) ||
      (result.overflow.kernels && result.whole.kernel_time.time_ns.at(side) > 0) ||
      (is_filtered && result.whole.transfer_time.time_ns.at(side) > 0)) {
    return;
  }
  throw Failure(
      own.trace->folder().string() +
      (is_filtered
           ? ": the filters leave no timed launch to compare; `kerntap log` shows what it has"
           : ": has no timed kernel to compare; `kerntap report` may say why"));
}

void tell_if_cut_short(const read::Trace& trace, size_t compared_runs) {
  if (compared_runs < trace.runs()) {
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
  DiffScope scope = options.scope;
  if (std::exchange(scope.criteria.steady, false)) {
    scope.extent = Extent::kOnlySteps;
  } else if (options.is_whole) {
    scope.extent = Extent::kWholeRuns;
  }
  if (before.is_excerpt() || after.is_excerpt()) {
    // The whole runs are then no more than stretches of time. An excerpt narrows this to its own.
    scope.criteria.excerpt = {INT64_MIN, INT64_MAX};
  }
  std::array scopes = {scope, scope};
  scopes[0].criteria = with_patterns(before, scope.criteria);
  scopes[1].criteria = with_patterns(after, scope.criteria);
  const Diff result = compare_traces(before, after, scopes);
  for (size_t side = 0; side < result.sides.size(); ++side) {
    read::Trace& trace = side == 0 ? before : after;
    tell_unmatched(trace, scope.criteria, result.of_whole_runs().sides.at(side).launches > 0);
    tell_loss(trace);
    tell_if_cut_short(trace, result.sides.at(side).runs);
    require_launches(result.of_whole_runs(), side);
  }
  const Style style = at_terminal_width(options.style);
  print_document(diff_document(result, style, options.view), style);
  if (!options.fail_over_percent) {
    return 0;
  }
  const GateResult gate = apply_gate(result, *options.fail_over_percent);
  if (!gate.fails() && !gate.is_undecided) {
    return 0;
  }
  tell(gate_text(result, gate, *options.fail_over_percent, style.names));
  return gate.fails() ? kExitFound : kExitBadInput;
}

}  // namespace

Action define_diff(CLI::App& command) {
  const auto stored = std::make_shared<DiffOptions>();
  DiffOptions& options = *stored;
  command.add_option("BEFORE", options.before, "The trace to compare with")->required();
  command.add_option("AFTER", options.after, "The trace to judge")->required();
  add_style(command, options.style);
  add_choice(command, "--by", options.view,
             {{"kernel", DiffView::kKernel}, {"op", DiffView::kOperator}},
             "What the rows below the totals are; kernel by default");
  add_quantity(command, "--fail-over", options.fail_over_percent, parse_percent,
               "Exit 1 if the whole, or a kernel that matters to it, is surely slower by more "
               "than this")
      ->type_name("PERCENT");
  add_filters(*command.add_option_group("Filters", "They apply to each run of both traces"),
              options.scope.criteria, options.scope.last);
  command
      .add_flag("--whole", options.is_whole,
                "Compare whole runs, even if both traces have steps; more steps are then slower")
      ->excludes(command.get_option_no_throw("--steady"));
  return [stored] { return diff(*stored); };
}

}  // namespace kerntap::tool
