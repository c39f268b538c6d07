// Remembers where each node of a graph was captured or added, so that its replays can say so.
#pragma once

#include <cstdint>

#include "taps/cuda/calls.hpp"

namespace kerntap::cuda {

struct NodeOrigin {
  uint64_t work = 0;     ///< Its KERNTAP_FACT_CAPTURED_WORK, or 0 for none.
  uint32_t context = 0;  ///< Its stack and operator, or 0 for none.
  uint32_t label = 0;    ///< Its ticket from the kerntap_labeller, or 0 for none.
};

NodeOrigin origin_of(CUgraphNode node);

/// These go around a call that sends work to a stream which is being captured. `kernel` is the
/// kernel's handle, or null. The second does nothing without the first.
void expect_captured_node(CUstream stream, const void* kernel);
void note_captured_node(const Call& call);

}  // namespace kerntap::cuda
