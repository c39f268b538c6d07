// What `report` shares with the file that makes its HTML page.
#pragma once

#include "cli/options/dump_references.hpp"
#include "features/report/summary.hpp"
#include "hardware/roofline.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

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

std::string report_page(read::Trace& trace, const Summary& summary, const ReportOptions& options);

}  // namespace kerntap::tool
