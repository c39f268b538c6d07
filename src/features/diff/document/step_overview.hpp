// What `diff` says of the steps beside the main comparison: how many there are, the other phases,
// the warm-up and the whole runs.
#pragma once

#include <string>

#include "features/diff/comparison.hpp"
#include "output/document.hpp"

namespace kerntap::tool {

/// The value of `overall`, and of each field like it.
Record overall_record(const Diff& diff);

/// The value of `steps`. It is null if whole runs were compared.
Value steps_record(const Diff& diff, Names names);

/// How many steps a run of that side has, such as "30 steps".
std::string steps_text(const TraceRuns& side);

/// Names a phase other than the main one in a sentence.
std::string phase_name(const Diff& phase);

/// Says whether the runs differ in their numbers of steps. It is empty if they do not.
std::string length_text(const Diff& diff);

/// Says why whole runs were compared, although a trace has steps. It is empty otherwise.
std::string whole_runs_notice(const Diff& diff);

}  // namespace kerntap::tool
