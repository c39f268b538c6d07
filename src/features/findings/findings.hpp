// Findings are likely wastes of time, each with a remedy. This is the header for other features. A
// report collects an Activity with SetupTimes and ShortGapFinder, and asks for its findings.
#pragma once

#include <vector>

#include "features/common/kernel_names.hpp"
#include "features/findings/activity.hpp"
#include "features/findings/finding.hpp"
#include "output/document.hpp"

namespace kerntap::tool {

/// Returns at most five. The one with the most time at stake comes first.
std::vector<Finding> find_findings(const Activity& activity);

/// Adds the field `findings` for programs, and a numbered sentence about each one for people.
void add_findings(Document& document, const std::vector<Finding>& findings, KernelNames& names);

/// The value of that field.
List finding_records(const std::vector<Finding>& findings, KernelNames& names);

}  // namespace kerntap::tool
