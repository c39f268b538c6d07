// What a report says of several processes.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "features/report/summary.hpp"
#include "output/layout.hpp"

namespace kerntap::tool {

/// Each kernel's time over the workers. It lacks the kernels' names.
void add_balance(Layout<Balance>& layout, const Imbalance& imbalance);

/// In order of rank. If there are more than `max_rows`, those that failed and the busiest. Only the
/// views by process have the helpers that did no more than load a library.
std::vector<const ProcessSummary*> listed_processes(const Summary& summary, size_t max_rows);
void add_process_columns(Layout<const ProcessSummary*>& layout, const Summary& summary);

/// How the programs that `run` started failed, unless their launcher ended them.
std::vector<std::string> failure_sentences(const read::Trace& trace);

/// Which worker is the slowest, and how well the hosts' clocks agree, where there are several.
std::vector<std::string> job_sentences(const Summary& summary);

}  // namespace kerntap::tool
