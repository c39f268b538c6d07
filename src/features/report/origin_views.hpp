// What people read in a report about lines and operators, in the text formats and on the page.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "features/report/summary.hpp"
#include "output/result_table.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

/// The table of the lines, the inner lines or the operators. It refers to the summary.
ResultTable facet_table(const Summary& summary, Facet facet, const Style& style,
                        TableOptions options);

/// The column of a row's main kernel.
ColumnList<FacetRow> main_kernel_columns(const Summary& summary, const Style& style, int drop_rank);

/// Whether the table of that facet has a row besides the one for the launches that lack it.
bool has_facet(const Summary& summary, Facet facet);

/// The share of the kernel time that has a line or an operator. A bare address is not a line.
std::optional<double> coverage_of(const Summary& summary, Facet facet);

/// Says how much of the time has a line or an operator, or else how to record them.
std::string coverage_sentence(const Summary& summary, Facet facet);

/// Names the line or operator that most of the transfers' time comes from, if that time matters.
std::string transfers_sentence(const Summary& summary);

/// Suggests `--by inner-line` if much of the kernel time comes from several lines inside packages
/// that the user's code only calls. Otherwise the result is empty.
std::string inner_lines_advice(const Summary& summary);

/// Suggests `run --shapes` if one line has a whole backward pass, and is otherwise empty.
std::string backward_advice(const Summary& summary);

}  // namespace kerntap::tool
