// Writes down what a CUDA launch needs in order to run again, apart from the memory that it
// reaches.
#pragma once

#include "probes/capture/launch_capture.hpp"
#include "taps/cuda/launches/work.hpp"

namespace kerntap::cuda {

/// Throws probes::Refused for a launch that cannot run alone, such as a collective. It asks
/// nothing of the device, so it comes before any wait.
void require_capturable(const Work& work);

/// Adds the launch's code, geometry, settings and arguments, and lists its module's variables as
/// regions. Throws probes::Refused.
void describe_for_capture(CUcontext context, const Work& work, probes::LaunchCapture& capture);

/// The attributes of a graph's kernel node that a capture keeps.
std::vector<CUlaunchAttribute> attributes_of_node(CUgraphNode node);

}  // namespace kerntap::cuda
