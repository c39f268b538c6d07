// `kerntap dump`: lists, prints, saves and compares the values that a program dumped.
#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/options/references.hpp"
#include "cli/support/latest_trace.hpp"
#include "cli/support/output.hpp"
#include "cli/support/output_file.hpp"
#include "features/common/notices.hpp"
#include "features/dumps/dumps.hpp"
#include "query/loss.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {

namespace {

struct DumpOptions {
  std::string trace;
  Style style;
  DumpQuery query;
  bool hex = false;
  bool statistics = false;
  bool first_nan = false;
  std::optional<std::string> npy;
  ReferenceOptions reference;
};

class DumpCommand {
 public:
  DumpCommand(DumpOptions options, read::Trace& trace)
      : options_(std::move(options)), rows_(trace) {}

  int execute() {
    if (std::optional<std::string>& label = options_.query.label) {
      label = known_label(rows_, *label);
    }
    if (options_.reference.is_given()) {
      return compare();
    }
    if (options_.first_nan) {
      return find_first_nan();
    }
    if (options_.npy) {
      save(*options_.npy);
    } else if (options_.query.label && !options_.statistics) {
      print_values();
    } else {
      list();
    }
    return 0;
  }

 private:
  void list() {
    const auto sites = summarize_dumps(rows_, options_.query, options_.statistics);
    if (rows_.labels().empty()) {
      tell(fmt::format("{} {}", rows_.trace().folder().string(), kNoDumps));
    } else {
      require_values(!sites.empty());
    }
    print_document(dump_summary_document(sites, options_.statistics, options_.hex), style_);
  }

  void print_values() {
    const DumpSet set(rows_, options_.query);
    require_values(!set.rows().empty());
    write_dump_values(set, style_, options_.hex,
                      [](std::string_view text) { buffer_to(stdout, text); });
    write_to(stdout, "");
  }

  void save(const std::string& path) {
    options_.query.label = one_label(rows_, options_.query.label, "--npy");
    const DumpSet set(rows_, options_.query);
    require_values(!set.rows().empty());
    const auto shape = DumpShape::of(set.rows());
    OutputFile file(path);
    write_npy(set, shape, options_.hex, [&file](std::string_view bytes) { file.write(bytes); });
    file.finish();
    tell(fmt::format("{} has the shape {}", path, shape.text()));
  }

  int find_first_nan() {
    require_dumps(rows_);
    const NonFiniteValues found = find_non_finite(rows_, options_.query);
    require_values(found.searched > 0);
    print_document(non_finite_document(found, options_.hex, style_.format), style_);
    return found.first ? kExitFound : 0;
  }

  int compare() {
    Tolerance tolerance = options_.reference.tolerance;
    tolerance.by_bits = options_.hex;
    std::vector<Comparison> comparisons;
    LabelReader reader(rows_);
    const auto compare_label = [&](const std::string& label, const Reference& reference) {
      if (auto result = compare_dumps(reader.read(label), options_.query, reference, tolerance);
          result.compared > 0) {
        comparisons.push_back(std::move(result));
      }
    };
    const Uncompared left =
        for_each_reference(rows_, options_.query.label, options_.reference, compare_label);
    require_values(!comparisons.empty() || left.lacks_label || left.has_misfit);
    print_document(comparison_document(comparisons), style_);
    const auto differs = [](const Comparison& one) { return one.mismatches > 0; };
    if (left.has_misfit) {
      return kExitBadInput;
    }
    return left.lacks_label || std::ranges::any_of(comparisons, differs) ? kExitFound : 0;
  }

  DumpOptions options_;
  Style style_ = at_terminal_width(options_.style);
  DumpRows rows_;
};

int dump(const DumpOptions& options) {
  options.reference.check();
  read::Trace trace(choose_trace(options.trace));
  DumpCommand command(options, trace);
  // Before any result, since a loss is often why a label is missing or a shape does not fit.
  tell(notices(trace, measure_loss(trace), false));
  return command.execute();
}

}  // namespace

Action define_dump(CLI::App& command) {
  const auto stored = std::make_shared<DumpOptions>();
  DumpOptions& options = *stored;
  DumpQuery& query = options.query;
  add_trace(command, options.trace);
  add_format(command, options.style.format);
  add_text(command, "--label", query.label,
           "Print this label's values; without it, list the labels")
      ->type_name("LABEL");
  add_numbers(command, "--launch", query.launches, "Only these launches, such as 5, 0-31 or 1,4-7");
  add_numbers(command, "--pass", query.passes, "Only these of each thread's calls, from 0");
  add_numbers(command, "--block", query.blocks, "Only these blocks, numbered with x fastest");
  add_numbers(command, "--warp", query.warps, "Only these warps of each block");
  add_numbers(command, "--thread", query.threads, "Only these threads of each block");
  add_numbers(command, "--line", query.lines, "Only the calls at these source lines");
  add_numbers(command, "--pid", query.pids, "Only these processes");
  add_numbers(command, "--rank", query.ranks, "Only these ranks of a job");
  auto* hex = command.add_flag("--hex", options.hex, "Print, save or compare the values' bits");
  auto* statistics =
      command.add_flag("--stats", options.statistics, "Give each label's statistics");
  auto* first_nan = command
                        .add_flag("--first-nan", options.first_nan,
                                  "Find the earliest NaN or infinity; exit 1 if there is one")
                        ->excludes(statistics);
  auto* npy = add_text(command, "--npy", options.npy, "Write the values for NumPy")
                  ->type_name("FILE")
                  ->excludes(statistics, first_nan);
  add_reference_options(command, options.reference);
  for (const char* flag : {"--against", "--against-label"}) {
    CLI::Option* against = command.get_option(flag)->excludes(statistics, first_nan, npy);
    against->description(against->get_description() + "; exit 1 if they differ");
  }
  hex->excludes("--rtol", "--atol");
  return [stored] { return dump(*stored); };
}

}  // namespace kerntap::tool
