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

constexpr const char* kNoDumps =
    "holds no dumps. A kernel makes them with dump.cuh or dump.cl, and the host with "
    "kerntap::dump. "
    "An OpenCL binary that was cached in an untraced run prints its dumps instead: clear that "
    "cache";

void require_label(const DumpRows& rows, const std::string& label) {
  const std::set<std::string> labels = rows.labels();
  const std::string folder = rows.trace().folder();
  if (labels.empty()) {
    throw Failure(fmt::format("{} {}", folder, kNoDumps));
  }
  if (!labels.contains(label)) {
    throw Failure(fmt::format("{} has no dump labelled '{}'; it has {}", folder, label,
                              render::labels_text(labels)));
  }
}

void require_values(bool found) {
  if (!found) {
    throw Failure(
        "no dump meets the filters; `kerntap dump` lists what there is, and `kerntap log` the "
        "launches");
  }
}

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
    if (options_.against || options_.against_label) {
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

  /// The query, with the trace's only label if it names none.
  DumpQuery with_one_label(std::string_view flag) {
    DumpQuery query = options_.query;
    const std::set<std::string> labels = rows_.labels();
    if (!query.label && labels.size() > 1) {
      throw Failure(
          fmt::format("{} needs --label; the trace has {}", flag, render::labels_text(labels)));
    }
    query.label = query.label.value_or(labels.empty() ? "" : *labels.begin());
    require_label(rows_, *query.label);
    return query;
  }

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
    const DumpSet set(rows_, with_one_label("--npy"));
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

  void compare_label(const std::string& label, const analysis::Reference& reference) {
    const DumpSet set(rows_, {.label = label});
    analysis::Tolerance tolerance = options_.tolerance;
    tolerance.by_bits = options_.hex;
    if (auto result = analysis::compare_dumps(set, options_.query, reference, tolerance);
        result.compared > 0) {
      comparisons_.push_back(std::move(result));
    }
  }

  /// With no label named, each that the reference has.
  void compare_with_trace(DumpRows& other) {
    const bool is_own = &other == &rows_;
    std::set<std::string> labels = rows_.labels();
    const bool is_named = options_.query.label || options_.against_label;
    if (is_named) {
      labels = {with_one_label("--against-label").label.value_or("")};
      require_label(other, options_.against_label.value_or(*labels.begin()));
    }
    const std::string folder = other.trace().folder();
    const std::set<std::string> theirs = other.labels();
    for (const std::string& label : theirs) {
      if (!is_named && !labels.contains(label)) {
        tell(fmt::format("{} has a dump labelled '{}', and this trace has none", folder, label));
        lacks_label_ = true;
      }
    }
    for (const std::string& label : labels) {
      const std::string their_label = options_.against_label.value_or(label);
      if (!theirs.contains(their_label)) {
        tell(fmt::format("{} has no dump labelled '{}', so that is not compared", folder, label));
        continue;
      }
      const DumpSet expected(other, {.label = their_label, .launches = options_.against_launches});
      require_values(!expected.rows().empty());
      compare_label(
          label, {is_own ? their_label : fmt::format("{} in {}", their_label, folder), &expected});
    }
  }

  int compare() {
    if (!options_.against) {
      compare_with_trace(rows_);
    } else if (const std::string& path = *options_.against; std::filesystem::is_directory(path)) {
      read::Trace trace(path);
      for (const std::string& notice :
           render::notices(trace, analysis::measure_loss(trace), false)) {
        tell(fmt::format("{}: {}", path, notice));
      }
      DumpRows other(trace);
      compare_with_trace(other);
    } else if (options_.against_label || !options_.against_launches.runs.empty()) {
      throw Failure(path + " is no trace, so it has no labels or launches to choose from");
    } else {
      const read::NpyFile file = read::read_npy(path);
      compare_label(with_one_label("--against with a .npy file").label.value_or(""), {path, &file});
    }
    require_values(!comparisons_.empty() || lacks_label_);
    write_to(stdout, is_table() ? render::comparison_table(comparisons_, style_.width)
                                : render::comparison_records(comparisons_, style_.format));
    const auto differs = [](const analysis::Comparison& one) { return one.mismatches > 0; };
    return lacks_label_ || std::ranges::any_of(comparisons_, differs) ? kExitFound : 0;
  }

  const DumpOptions& options_;
  render::Style style_;
  DumpRows rows_;
  std::vector<analysis::Comparison> comparisons_;
  bool lacks_label_ = false;
};

}  // namespace

int dump(const DumpOptions& options) {
  const bool compares = options.against || options.against_label;
  if (!compares && (options.tolerance.relative || options.tolerance.absolute > 0 ||
                    !options.against_launches.runs.empty())) {
    throw Failure("--rtol, --atol and --against-launch need --against or --against-label");
  }
  read::Trace trace(choose_trace(options.trace));
  DumpCommand command(options, trace);
  // Before any result, since a loss is often why a label is missing or a shape does not fit.
  tell(render::notices(trace, analysis::measure_loss(trace), false));
  return command.execute();
}

}  // namespace kerntap::cli
