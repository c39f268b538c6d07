#pragma once

#include <span>
#include <string>

#include "output/csv.hpp"
#include "output/style.hpp"
#include "output/value.hpp"
#include "read/process.hpp"

namespace kerntap::tool {

Record build_record(const read::Process& process, const read::Build& build);
Columns build_columns();

struct ProcessBuild {
  const read::Process* process;
  const read::Build* build;
};

/// For people, each has a heading, its numbered source and, if it failed, the compiler's log.
/// Several end with a line for each.
std::string builds_text(std::span<const ProcessBuild> builds, const Style& style);

}  // namespace kerntap::tool
