#include "taps/opencl/queues/polling.hpp"

#include <cstdlib>

#include "taps/common/periodic_thread.hpp"
#include "taps/common/survive.hpp"
#include "taps/opencl/queues/queue.hpp"

namespace kerntap::opencl {
namespace {

bool start_thread() {
  bool has_started = false;
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&has_started] {
    taps::immortal<taps::PeriodicThread>().start(Queue::settle_markers);
    // The driver has registered its own handlers by now, so this one runs before them.
    std::atexit([] { taps::immortal<taps::PeriodicThread>().stop(); });
    has_started = true;
  });
  return has_started;
}

}  // namespace

bool polls_markers_of(const Device& device) {
  if (device.is_on_host()) {
    return false;
  }
  static const bool has_thread = start_thread();
  return has_thread;
}

}  // namespace kerntap::opencl
