// Other programs can slow the host's kernels for many seconds on end, so that all runs of one side
// agree with each other and are all slow. Student's test takes that for a regression. But such a
// machine also shows in the single calls: some take far longer than others, and which share of them
// does so differs from run to run. This file turns that into a doubt about a change.
#pragma once

#include "features/diff/ratio_test.hpp"
#include "features/diff/runs/trace_runs.hpp"

namespace kerntap::tool {

/// The factor by which other programs are seen to slow this kernel's calls. It is 1 on a GPU, and
/// close to 1 on a quiet host. It reorders the durations.
double disturbance_of(CallRuns& kernel);

/// The part of a `ratio` of times that a kernel's `disturbance` can explain, as a factor.
double explained_part(double ratio, double disturbance);

/// Widens the interval, so that it includes the ratio that remains without the `explained` part.
Ratio allow_for(Ratio ratio, double explained);

}  // namespace kerntap::tool
