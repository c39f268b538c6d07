#include "taps/opencl/queues/faults.hpp"

#include <atomic>

#include "record/recorder.h"
#include "taps/opencl/error_name.hpp"
#include "taps/opencl/queues/marker_words.hpp"

namespace kerntap::opencl {
namespace {

std::atomic<cl_int> user_failure = CL_SUCCESS;
std::atomic<bool> faulted = false;

void record_first(cl_int status, const char* function) {
  if (!faulted.exchange(true)) {
    // `blame` takes the markers of a process with a fault to be final, so they come first.
    copy_marker_words();
    kerntap_recorder_fault(KERNTAP_BACKEND_OPENCL, error_name(status).c_str(), function);
  }
}

}  // namespace

bool has_faulted() {
  return faulted;
}

void expect_failure(cl_int status) {
  user_failure = status;
}

bool expects_failure() {
  return user_failure != CL_SUCCESS;
}

std::string failure_name(cl_int status) {
  // Drivers end a user event's dependants with its status or with -1, whose names would mislead.
  const bool inherited = expects_failure() && (status == user_failure || status == -1);
  return error_name(inherited ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : status);
}

bool note_failed_command(cl_int status) {
  const bool on_device =
      !expects_failure() && status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  if (on_device) {
    record_first(status, nullptr);
  }
  return on_device;
}

void note_wait_result(cl_int status, const char* function) {
  constexpr cl_int kNvidiasIllegalAccess = -9999;
  if (!expects_failure() && (status == CL_OUT_OF_RESOURCES || status == CL_INVALID_COMMAND_QUEUE ||
                             status == kNvidiasIllegalAccess)) {
    record_first(status, function);
  }
}

}  // namespace kerntap::opencl
