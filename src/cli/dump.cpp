#include <fmt/format.h>

#include <algorithm>

#include "analysis/dump_comparison.hpp"
#include "analysis/loss.hpp"
#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "cli/latest_trace.hpp"
#include "cli/output.hpp"
#include "cli/output_file.hpp"
#include "render/dump_results.hpp"
#include "render/dump_values.hpp"
#include "render/notices.hpp"
#include "render/units.hpp"

namespace kerntap::cli {
namespace {

using analysis::DumpQuery;
using analysis::DumpRows;
using analysis::DumpSet;

class DumpCommand {
 public:
  DumpCommand(const DumpOptions& options, read::Trace& trace)
      : options_(options), style_(options.style), rows_(trace) {
    style_.width = terminal_width(stdout);
  }

  int execute() {
    if (options_.query.label) {
      require_label(rows_, *options_.query.label);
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
  [[nodiscard]] bool is_table() const { return style_.format == render::Format::kTable; }

  void list() {
    const auto sites = analysis::summarize_dumps(rows_, options_.query, options_.statistics);
    if (rows_.labels().empty()) {
      tell(fmt::format("{} {}", rows_.trace().folder().string(), kNoDumps));
    } else {
      require_values(!sites.empty());
    }
    write_to(stdout, is_table() ? render::dump_summary_table(sites, options_.statistics,
                                                             style_.width, options_.hex)
                                : render::dump_summary_records(sites, options_.statistics,
                                                               style_.format, options_.hex));
  }

  void print_values() {
    const DumpSet set(rows_, options_.query);
    require_values(!set.rows().empty());
    render::write_dump_values(set, style_, options_.hex,
                              [](std::string_view text) { buffer_to(stdout, text); });
    write_to(stdout, "");
  }

  void save(const std::string& path) {
    DumpQuery query = options_.query;
    query.label = one_label(rows_, query.label, "--npy");
    const DumpSet set(rows_, query);
    require_values(!set.rows().empty());
    const auto shape = analysis::DumpShape::of(set.rows());
    OutputFile file(path);
    render::write_npy(set, shape, options_.hex,
                      [&file](std::string_view bytes) { file.write(bytes); });
    file.finish();
    tell(fmt::format("{} has the shape {}", path, shape.text()));
  }

  int find_first_nan() {
    if (rows_.labels().empty()) {
      require_label(rows_, "");
    }
    const analysis::NonFinite found = analysis::find_non_finite(rows_, options_.query);
    require_values(found.searched > 0);
    write_to(stdout, is_table() ? render::non_finite_table(found, style_.width, options_.hex)
                                : render::non_finite_records(found, style_.format, options_.hex));
    return found.first ? kExitFound : 0;
  }

  int compare() {
    analysis::Tolerance tolerance = options_.reference.tolerance;
    tolerance.by_bits = options_.hex;
    std::vector<analysis::Comparison> comparisons;
    const auto compare_label = [&](const std::string& label, const analysis::Reference& reference) {
      const DumpSet set(rows_, {.label = label});
      if (auto result = analysis::compare_dumps(set, options_.query, reference, tolerance);
          result.compared > 0) {
        comparisons.push_back(std::move(result));
      }
    };
    const Uncompared left =
        for_each_reference(rows_, options_.query.label, options_.reference, compare_label);
    require_values(!comparisons.empty() || left.lacks_label || left.has_misfit);
    write_to(stdout, is_table() ? render::comparison_table(comparisons, style_.width)
                                : render::comparison_records(comparisons, style_.format));
    const auto differs = [](const analysis::Comparison& one) { return one.mismatches > 0; };
    if (left.has_misfit) {
      return kExitBadInput;
    }
    return left.lacks_label || std::ranges::any_of(comparisons, differs) ? kExitFound : 0;
  }

  const DumpOptions& options_;
  render::Style style_;
  DumpRows rows_;
};

}  // namespace

int dump(const DumpOptions& options) {
  options.reference.check();
  read::Trace trace(choose_trace(options.trace));
  DumpCommand command(options, trace);
  // Before any result, since a loss is often why a label is missing or a shape does not fit.
  tell(render::notices(trace, analysis::measure_loss(trace), false));
  return command.execute();
}

}  // namespace kerntap::cli
