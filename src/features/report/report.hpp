// The report: where a program's time went, by kernel, line, operator, shape, range, group or
// process. This is the feature's public header.
//
// `summarize`, or a Summarizer on a shared scan, makes a Summary. `report_document` describes it
// for the text formats, and the HTML page arranges the same tables and sentences in its own way.
#pragma once

#include <string>

#include "features/report/origin_views.hpp"
#include "features/report/sentences.hpp"
#include "features/report/summarizer.hpp"
#include "features/report/summary.hpp"
#include "features/report/tables.hpp"
#include "output/document.hpp"

namespace kerntap::tool {

/// How many rows a table has in the report with which a command that records ends.
inline constexpr size_t kRowsInSummary = 15;

/// It refers to the summary. People see at most `max_rows` rows of its view.
Document report_document(const Summary& summary, const Style& style, size_t max_rows = SIZE_MAX);

inline std::string report_text(const Summary& summary, const Style& style, size_t max_rows) {
  return document_text(report_document(summary, style, max_rows), style);
}

}  // namespace kerntap::tool
