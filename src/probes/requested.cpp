// The probes that options of `kerntap run` turn on. Dumps need no option: see dumps/dumps.hpp.
#include <cstdlib>

#include "format/settings.hpp"
#include "probes/hooks.hpp"
#include "probes/progress_markers.hpp"
#include "taps/common/survive.hpp"

namespace kerntap::probes {

void turn_on_requested(kerntap_backend backend) {
  // OpenCL needs no markers, because each of its commands has an event that tells of its end.
  if (backend == KERNTAP_BACKEND_CUDA && std::getenv(format::kPinpointVariable) != nullptr) {
    turn_on(taps::immortal<ProgressMarkers>());
  }
}

}  // namespace kerntap::probes
