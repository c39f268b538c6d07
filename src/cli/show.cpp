// `kerntap show`: what limits one kernel.
#include "features/show/show.hpp"

#include "cli/commands.hpp"
#include "cli/options/filters.hpp"
#include "cli/options/peaks.hpp"
#include "cli/support/latest_trace.hpp"
#include "cli/support/output.hpp"
#include "cli/support/suggestions.hpp"
#include "query/scan.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {

namespace {

struct ShowOptions {
  std::string trace;
  std::string kernel;
  Criteria criteria;
  std::optional<size_t> last;
  Style style;
  Peaks peaks;
};

/// Says whether it is the name or the filters that leave nothing.
std::string nothing_text(const read::Trace& trace, const KernelChoice& choice,
                         const Selection& selection) {
  for (const auto& process : trace.processes()) {
    for (const auto& [id, kernel] : process->catalog().kernels()) {
      if (!selection.is_everything() && choice.matches(kernel)) {
        return trace.folder().string() + ": the filters leave no launch of " + choice.pattern;
      }
    }
  }
  return no_match_text(trace, choice.pattern);
}

int show(const ShowOptions& options) {
  read::Trace trace(choose_trace(options.trace));
  KernelNames names(trace, options.style.names);
  const KernelChoice choice{options.kernel, shortened_to(trace, options.kernel)};
  // The roofline takes its best rates from other kernels too, so the name is usually no filter. But
  // `--last` must count the launches of this kernel, as it does in `log`.
  Criteria criteria = options.criteria;
  if (options.last) {
    criteria.names = {options.kernel};
  }
  const Selection selection(trace, with_patterns(trace, criteria), options.last);
  Profiler profiler(kMostGroupedRows, choice, has_origins(trace));
  scan(selection, "reading the kernels", profiler);
  const std::optional<Profile> profile = profiler.leading_profile(trace, options.peaks);
  if (!profile) {
    tell_loss(trace);
    throw Failure(nothing_text(trace, choice, selection));
  }
  const Style style = at_terminal_width(options.style);
  print_document(profile_document(*profile, names, style), style);
  tell_loss(trace);
  return 0;
}

}  // namespace

Action define_show(CLI::App& command) {
  const auto stored = std::make_shared<ShowOptions>();
  ShowOptions& options = *stored;
  add_trace(command, options.trace);
  add_filters(command, options.criteria, options.last);
  // Here it takes one name, which chooses what is shown.
  command.remove_option(command.get_option("--kernel"));
  command
      .add_option("--kernel,--name", options.kernel, "The kernel or work; * and ? are wildcards")
      ->type_name("NAME")
      ->required();
  add_style(command, options.style);
  add_peaks(command, options.peaks);
  return [stored] { return show(*stored); };
}

}  // namespace kerntap::tool
