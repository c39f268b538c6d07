// The programs that were compiled while the trace was recorded.
#pragma once

#include <vector>

#include "output/document.hpp"
#include "query/filter.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

struct ProcessBuild {
  const read::Process* process;
  const read::Build* build;
};

/// The builds that meet the criteria, process by process.
std::vector<ProcessBuild> find_builds(const read::Trace& trace, const Criteria& criteria = {});

ColumnList<ProcessBuild> build_columns();

/// For people, each build has a heading, its numbered source and, if it failed, the compiler's log.
/// If there are several, a table with a row for each follows.
Document builds_document(std::vector<ProcessBuild> builds);

}  // namespace kerntap::tool
