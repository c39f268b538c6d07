#pragma once

#include <vector>

#include "features/common/kernel_names.hpp"
#include "features/findings/finding.hpp"
#include "features/report/setup_times.hpp"
#include "features/report/summary.hpp"
#include "output/document.hpp"

namespace kerntap::tool {

/// At most five, the most at stake first.
std::vector<Finding> find_findings(const Summary& summary, const SetupTimes& times);

/// Adds the field `findings` for programs, and a numbered sentence about each one for people.
void add_findings(Document& document, const std::vector<Finding>& findings, KernelNames& names);

/// The value of that field.
List finding_records(const std::vector<Finding>& findings, KernelNames& names);

}  // namespace kerntap::tool
