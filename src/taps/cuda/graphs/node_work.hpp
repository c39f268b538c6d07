// Remembers which DeviceWork mark was open when each node of a graph was captured, so that the
// graph's replays can name it.
#pragma once

#include <cstdint>

#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

class NodeWork {
 public:
  /// Its KERNTAP_FACT_CAPTURED_WORK, or 0 for none.
  static uint64_t of(CUgraphNode node) { return by_node().find(taps::key_of(node)); }

  static void set(CUgraphNode node, uint64_t work) {
    if (work != 0) {
      by_node().assign(taps::key_of(node), work);
    } else {
      by_node().take(taps::key_of(node));
    }
  }

 private:
  static taps::HandleMap<uint64_t>& by_node() { return taps::immortal<NodeWork>().by_node_; }

  taps::HandleMap<uint64_t> by_node_;
};

}  // namespace kerntap::cuda
