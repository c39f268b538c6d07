// What a report says in words, in the text formats and on the page alike. All of it is printable.
#pragma once

#include <string>
#include <vector>

#include "features/report/summary.hpp"

namespace kerntap::tool {

/// The parts of the headline: "1,024 launches", "3 kernels" and so on.
std::vector<std::string> report_totals(const Summary& summary);

/// What filters and limits left out of the report, and what the trace lacks.
std::vector<std::string> report_notices(const Summary& summary);

/// How the programs that `run` started failed, unless their launcher ended them.
std::vector<std::string> failure_sentences(const read::Trace& trace);

/// Which worker is the slowest, and how well the hosts' clocks agree, where there are several.
std::vector<std::string> job_sentences(const Summary& summary);

/// Says so if a run on the CPU spent most of its time outside kernels, and is otherwise empty. For
/// a device, the idle time tells that.
std::string outside_sentence(const Summary& summary);

/// Empty if no program was built.
std::string builds_sentence(const Summary& summary);

}  // namespace kerntap::tool
