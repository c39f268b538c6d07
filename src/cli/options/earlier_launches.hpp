// Finds launches in an earlier trace, and describes them so that a tap knows them in a new run.
//
// An id does not carry over, since an autotuner launches more kernels in one run than in the next.
// So a launch is described as the Nth of its kernel that comes through the same Python functions.
#pragma once

#include <string>
#include <vector>

#include "cli/options/captures.hpp"

namespace kerntap::tool {

/// Returns the choices for the requests that are from an earlier trace. An empty `folder` stands
/// for the latest trace. Throws Failure if a request finds no launch there.
std::vector<capture::Choice> find_earlier_launches(const std::vector<CaptureRequest>& requests,
                                                   const std::string& folder,
                                                   const RecordingPlan& recording);

}  // namespace kerntap::tool
