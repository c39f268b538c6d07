#pragma once

#include <string>

#include "features/report/summary.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

/// The report for people, with at most `max_rows` rows of its view.
std::string report_table(const Summary& summary, const Style& style, size_t max_rows);

std::string report_json(const Summary& summary, Names names);

/// The rows of its view.
std::string report_csv(const Summary& summary, Names names);

/// Whichever of them `style` asks for.
inline std::string report_text(const Summary& summary, const Style& style, size_t max_rows) {
  if (style.format == Format::kTable) {
    return report_table(summary, style, max_rows);
  }
  return style.format == Format::kCsv ? report_csv(summary, style.names)
                                      : report_json(summary, style.names);
}

}  // namespace kerntap::tool
