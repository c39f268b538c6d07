// `kerntap report`: where a program's time went, as text or as a page.
#include "features/report/report.hpp"

#include <unistd.h>

#include <map>

#include "cli/commands.hpp"
#include "cli/options/filters.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/options/peaks.hpp"
#include "cli/options/references.hpp"
#include "cli/options/view.hpp"
#include "cli/report_page.hpp"
#include "cli/support/latest_trace.hpp"
#include "cli/support/output.hpp"
#include "cli/support/output_file.hpp"
#include "cli/support/suggestions.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {

namespace {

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
  tell_unmatched(trace, options.criteria.names);
  const Selection selection(trace, with_patterns(trace, options.criteria), options.last);
  if (style.format == Format::kHtml) {
    const Summary summary = summarize(selection, View::kPage);
    sink(report_page(trace, summary, options));
    tell(report_notices(summary));
  } else {
    const Summary summary = summarize(selection, options.view);
    print_document(report_document(summary, style), style, sink);
  }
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
