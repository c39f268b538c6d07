// What `log` lists: launches, builds and events, as columns for programs and as lines for people.
// Other features include only this header.
#pragma once

#include <vector>

#include "features/log/launch_columns.hpp"
#include "features/log/launch_table.hpp"
#include "features/log/stack_text.hpp"
#include "output/document.hpp"
#include "query/filter.hpp"
#include "read/events.hpp"

namespace kerntap::tool {

/// A program that a process compiled while it was traced.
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

// Events are compiles and changes in memory, which `log` lists among the launches.
ColumnList<read::Event> event_columns();
LogLine event_line(const read::Event& event);

}  // namespace kerntap::tool
