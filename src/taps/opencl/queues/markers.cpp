#include "taps/opencl/queues/markers.hpp"

#include <atomic>
#include <cstring>

#include "record/recorder.h"
#include "taps/common/survive.hpp"
#include "taps/opencl/queues/faults.hpp"
#include "taps/opencl/queues/marker_words.hpp"
#include "taps/opencl/queues/queue.hpp"

namespace kerntap::opencl {
namespace {

std::atomic<bool> has_given_up = false;
std::atomic<bool> has_put_any = false;

void CL_CALLBACK write_finished(void* argument) {
  uint64_t launch = 0;
  std::memcpy(&launch, argument, sizeof launch);
  kerntap_recorder_finished(launch);
}

cl_int enqueue_marker_behind(uint64_t launch, Queue& queue, cl_command_queue handle) {
  if (!queue.device->is_on_host()) {
    return fill_marker_word(queue, handle, launch);
  }
  return queue.device->next().clEnqueueNativeKernel(handle, write_finished, &launch, sizeof launch,
                                                    0, nullptr, nullptr, 0, nullptr, nullptr);
}

}  // namespace

bool has_markers(const Queue& queue) {
  return queue.device->has_markers() && !queue.out_of_order &&
         !has_given_up.load(std::memory_order_relaxed);
}

cl_int put_marker(Queue& queue, cl_command_queue handle) {
  const uint64_t launch = queue.unmarked.take();
  if (launch == 0) {
    return CL_SUCCESS;
  }
  has_put_any = true;
  cl_int status = CL_OUT_OF_HOST_MEMORY;
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    if (expects_failure()) {
      note_failed_user_event();
    }
    status = enqueue_marker_behind(launch, queue, handle);
  });
  if (status != CL_SUCCESS) {
    queue.unmarked.make_due(launch);
  }
  return status;
}

void close_markers(Queue& queue, cl_command_queue handle) {
  // Releasing a marker's buffer waits for the context's kernels, which the program must not be made
  // to do. So a busy queue gets a last marker, and the buffers are kept until that has landed.
  taps::or_count(KERNTAP_COUNTER_LOST_OUTCOMES, [&] {
    if (!queue.out_of_order && has_marker_words(queue.context) && queue.may_be_busy()) {
      put_marker(queue, handle);
    }
  });
  disown_marker_word(queue);
}

void give_up_markers(const std::string& cause) {
  if (!has_faulted() && !has_given_up.exchange(true)) {
    kerntap_recorder_note(KERNTAP_BACKEND_OPENCL, KERNTAP_NOTE_NO_MARKERS, cause.c_str());
  }
}

void note_failed_user_event() {
  if (has_put_any) {
    give_up_markers("the program failed a user event, which also fails the markers behind it");
  }
}

}  // namespace kerntap::opencl
