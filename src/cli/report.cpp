#include "render/report.hpp"

#include <unistd.h>

#include <cstdint>
#include <map>

#include "analysis/summary.hpp"
#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "cli/latest_trace.hpp"
#include "cli/output.hpp"
#include "cli/output_file.hpp"
#include "render/notices.hpp"

namespace kerntap::cli {
namespace {

using render::Format;

Format format_of(const ReportOptions& options) {
  const std::map<std::string, Format> by_ending = {{".html", Format::kHtml},
                                                   {".htm", Format::kHtml},
                                                   {".json", Format::kJson},
                                                   {".csv", Format::kCsv}};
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

}  // namespace

int report(const ReportOptions& options) {
  render::Style style = options.style;
  style.format = format_of(options);
  check_report_options(options, style.format);
  read::Trace trace(choose_trace(options.trace));
  std::optional<OutputFile> file;
  if (options.output) {
    file.emplace(*options.output);
  } else {
    style.width = terminal_width(stdout);
  }
  const analysis::Summary summary = analysis::summarize(
      trace, style.format == Format::kHtml ? analysis::View::kPage : options.view);
  const std::string text = style.format == Format::kHtml
                               ? report_page(trace, summary, options)
                               : render::report_text(summary, style, SIZE_MAX);
  if (file) {
    file->write(text);
    file->finish();
  } else {
    write_to(stdout, text);
  }
  if (style.format != Format::kTable) {
    tell(render::notices(trace, summary.loss, summary.calls.all == 0));
  }
  return 0;
}

}  // namespace kerntap::cli
