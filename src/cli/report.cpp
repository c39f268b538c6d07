// `kerntap report`: where a program's time went, as text or as a page.
#include "features/report/report.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "cli/commands.hpp"
#include "cli/options/dump_references.hpp"
#include "cli/options/filters.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/options/peaks.hpp"
#include "cli/options/references.hpp"
#include "cli/options/view.hpp"
#include "cli/support/examination.hpp"
#include "cli/support/latest_trace.hpp"
#include "cli/support/output.hpp"
#include "cli/support/output_file.hpp"
#include "cli/support/suggestions.hpp"
#include "export/html/page.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {

namespace {

struct ReportOptions {
  std::string trace;
  Style style;
  View view = View::kKernel;
  Criteria criteria;
  std::optional<size_t> last;
  bool has_format = false;  ///< If not, the output's name may tell it.
  std::optional<std::string> output;
  // Only for a page.
  Peaks peaks;
  std::optional<std::string> compared_label;
  ReferenceOptions reference;
};

Format format_of(const ReportOptions& options) {
  const std::map<std::string, Format> by_ending = {
      {".html", Format::kHtml},       {".htm", Format::kHtml}, {".json", Format::kJson},
      {".jsonl", Format::kJsonLines}, {".csv", Format::kCsv},  {".md", Format::kMarkdown}};
  const auto found = by_ending.find(std::filesystem::path(options.output.value_or("")).extension());
  return options.has_format || found == by_ending.end() ? options.style.format : found->second;
}

void check_report_options(const ReportOptions& options, Format format) {
  options.reference.check();
  if (options.compared_label && !options.reference.is_given()) {
    throw Failure("--label needs --against or --against-label; the page shows every label");
  }
  if (format != Format::kHtml && (options.reference.is_given() || options.peaks.flops_per_second ||
                                  options.peaks.bytes_per_second)) {
    throw Failure("--against and the peaks need --format html; `dump` and `show` take them too");
  }
  if (format == Format::kHtml && !options.output && isatty(STDOUT_FILENO) != 0) {
    throw Failure("a page is not for a terminal; add -o report.html");
  }
}

bool may_have_broken(const Summary& summary) {
  return summary.calls.unknown > 0 ||
         std::ranges::any_of(summary.processes, [](const ProcessSummary& row) {
           return row.ending.is_failure() || row.process->catalog().fault();
         });
}

void print_page(const Selection& selection, const ReportOptions& options, const Sink& sink) {
  PageContents contents = scan_for_page(selection, options.peaks);
  contents.dumps = draw_dumps(contents.dump_rows, options.compared_label, options.reference);
  std::optional<Examination> examination;
  if (may_have_broken(contents.summary)) {
    const Blame& blame =
        examination.emplace(selection.trace().folder(), Examination::wait_a_second).blame();
    contents.blame = blame.cause > Cause::kRunning ? &blame : nullptr;
  }
  sink(page_text(contents, options.style.names));
  tell_problems(selection.trace());
  tell(report_notices(contents.summary));
}

int report(const ReportOptions& options) {
  Style style = options.style;
  style.format = format_of(options);
  check_report_options(options, style.format);
  read::Trace trace(choose_trace(options.trace));
  std::optional<OutputFile> file;
  if (options.output) {
    file.emplace(*options.output);
  } else {
    style = at_terminal_width(style);
  }
  const Sink sink = [&file](std::string_view text) {
    if (file) {
      file->write(text);
    } else {
      write_to(stdout, text);
    }
  };
  const Selection selection(trace, with_patterns(trace, options.criteria), options.last);
  if (style.format == Format::kHtml) {
    print_page(selection, options, sink);
  } else {
    const Summary summary = summarize(selection, options.view);
    print_document(report_document(summary, style), style, sink);
  }
  tell_unmatched(selection);
  if (file) {
    file->finish();
  }
  return 0;
}

}  // namespace

Action define_report(CLI::App& command) {
  const auto stored = std::make_shared<ReportOptions>();
  ReportOptions& options = *stored;
  add_trace(command, options.trace);
  add_style(command, options.style, {{"html", Format::kHtml}});
  command.get_option("--format")->each([&options](const std::string& /*word*/) {
    options.has_format = true;
  });
  add_view(command, options.view);
  add_text(command, "-o,--output", options.output,
           "Write it to this file, whose ending can stand for --format")
      ->type_name("FILE");
  add_filters(command, options.criteria, options.last);
  command.option_defaults()->group("For --format html");
  add_peaks(command, options.peaks);
  add_reference_options(command, options.reference);
  add_text(command, "--label", options.compared_label, "Compare only this label's dumps")
      ->type_name("LABEL");
  return [stored] { return report(*stored); };
}

}  // namespace kerntap::tool
