#include "taps/cuda/capture/quiet_device.hpp"

#include <pthread.h>

#include <chrono>
#include <thread>

#include "taps/common/survive.hpp"
#include "taps/cuda/capture/own_calls.hpp"
#include "taps/cuda/streams/streams.hpp"

namespace kerntap::cuda {
namespace {

/// Another stream may hold a collective or a kernel that runs for ever, so the wait is short.
constexpr int64_t kNeighbourPatienceNs = 2'000'000'000;

/// A thread that was already on its way into the driver needs a moment to issue its work.
constexpr std::chrono::microseconds kTimeToIssue(200);

probes::Progress progress_of(CUresult status) {
  const bool has_failed = status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_READY;
  return {.has_ended = status == CUDA_SUCCESS, .error = has_failed ? error_name(status) : ""};
}

}  // namespace

QuietDevice::QuietDevice(CUcontext context, CUstream stream) : context_(context), stream_(stream) {
  // A child that is forked meanwhile does not have the thread that would release the device.
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { is_held_ = false; });
  // The stream may be waiting for something that another thread has yet to issue.
  probes::require_earlier_work_finished(wait_for_stream());
  while (is_held_.exchange(true)) {
    is_held_.wait(true);
  }
  std::this_thread::sleep_for(kTimeToIssue);
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG,
                 [this] { has_neighbours_ = !wait_for_other_streams(); });
}

QuietDevice::~QuietDevice() {
  is_held_ = false;
  is_held_.notify_all();
}

capture::End QuietDevice::wait_for_stream() const {
  const OwnCalls own(context_);
  return probes::wait_for(probes::capture_patience_ns(),
                          [this] { return progress_of(driver().query_stream(stream_)); });
}

/// An event of the whole context would invalidate a graph that the program is capturing.
bool QuietDevice::wait_for_other_streams() const {
  const OwnCalls own(context_);
  CUevent event = nullptr;
  if (is_any_stream_capturing() ||
      driver().create_event(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) {
    return false;
  }
  const bool have_ended =
      driver().record_context_event(context_, event) == CUDA_SUCCESS &&
      probes::wait_for(probes::capture_patience_ns(kNeighbourPatienceNs), [event] {
        return progress_of(driver().query_event(event));
      }).kind == capture::End::Kind::kFinished;
  driver().destroy_event(event);
  return have_ended;
}

}  // namespace kerntap::cuda
