// Remembers where each node of a graph was captured or added, so that its replays can say so.
#pragma once

#include <cstdint>

#include "record/recorder.h"
#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

struct NodeOrigin {
  uint64_t work = 0;     ///< Its KERNTAP_FACT_CAPTURED_WORK, or 0 for none.
  uint32_t context = 0;  ///< Its stack and operator, or 0 for none.

  /// That of a node which the calling thread is adding.
  static NodeOrigin here() {
    return {kerntap_recorder_capture_work(), kerntap_recorder_current_context()};
  }

  static NodeOrigin of(CUgraphNode node) { return by_node().find(taps::key_of(node)); }

  static void set(CUgraphNode node, NodeOrigin origin) {
    if (origin.work != 0 || origin.context != 0) {
      by_node().assign(taps::key_of(node), origin);
    } else {
      by_node().take(taps::key_of(node));
    }
  }

 private:
  static taps::HandleMap<NodeOrigin>& by_node() {
    return taps::immortal<taps::HandleMap<NodeOrigin>>();
  }
};

}  // namespace kerntap::cuda
