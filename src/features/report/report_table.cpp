// The report for a terminal.
#include <fmt/format.h>

#include <algorithm>

#include "features/common/counted_calls_text.hpp"
#include "features/common/notices.hpp"
#include "features/findings/findings_text.hpp"
#include "features/report/job_text.hpp"
#include "features/report/report.hpp"
#include "features/report/report_parts.hpp"
#include "features/report/view_tables.hpp"
#include "output/text.hpp"

namespace kerntap::tool {

std::string report_table(const Summary& summary, const Style& style, size_t max_rows) {
  std::string out = wrap(fmt::format("{}: {}", printable(summary.trace->folder().string()),
                                     fmt::join(report_totals(summary), ", ")),
                         style.width);
  if (!summary.kernels.empty() || !summary.ranges.empty() || !summary.groups.empty()) {
    out += '\n' + view_table(summary, summary.view, style, max_rows).text(style.width);
  }
  if (!summary.counted.routines.empty()) {
    out += '\n' + counted_calls_table(summary.counted, style.width).render();
  }
  if (!summary.transfers.empty()) {
    out += '\n' + transfer_table(summary, style.width).render();
  }
  if (!summary.devices.empty()) {
    out += '\n' + device_table(summary, style.width).render();
  }
  constexpr size_t kMostUnasked = 32;
  const bool is_asked = summary.view == View::kProcess;
  if (listed_processes(summary, SIZE_MAX).size() > (is_asked ? 0 : 1)) {
    const size_t rows = is_asked ? max_rows : std::min(max_rows, kMostUnasked);
    out += '\n' + process_table(summary, style.width, rows).text(style.width);
  }
  std::vector<std::string> closing = notices(*summary.trace, summary.loss, summary.calls.all == 0);
  closing.insert(closing.begin(), {outside_line(summary), builds_line(*summary.trace)});
  std::erase(closing, "");
  if (const std::set<std::string> labels = summary.trace->dump_labels(); !labels.empty()) {
    closing.insert(closing.begin(), fmt::format("Dumped: {}; `kerntap dump` shows the values.",
                                                labels_text(labels)));
  }
  std::vector<std::string> of_job = job_sentences(summary);
  if (!summary.trace->tasks().empty()) {
    std::ranges::copy(failure_sentences(*summary.trace), std::back_inserter(of_job));
  }
  closing.insert(closing.begin(), of_job.begin(), of_job.end());
  out += closing.empty() ? "" : "\n";
  for (const std::string& line : closing) {
    out += wrap(line, style.width);
  }
  KernelNames names(*summary.trace, style.names);
  return summary.findings.empty()
             ? out
             : out + '\n' + findings_text(summary.findings, names, style.width);
}

}  // namespace kerntap::tool
