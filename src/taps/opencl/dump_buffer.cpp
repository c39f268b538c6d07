#include "taps/opencl/dump_buffer.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "record/recorder.h"
#include "taps/common/survive.hpp"

namespace kerntap::opencl {
namespace {

/// The buffers in the trace that no queue is using.
class Pool {
 public:
  /// Null if the trace has no room for another.
  kerntap_dump_control* take(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (const pid_t own = getpid(); std::exchange(owner_, own) != own) {
      idle_.clear();  // A forked child does not have its parent's mappings.
    }
    if (idle_.empty()) {
      idle_.reserve(++made_);
      return static_cast<kerntap_dump_control*>(kerntap_recorder_dump_buffer(bytes));
    }
    kerntap_dump_control* last = idle_.back();
    idle_.pop_back();
    return last;
  }

  void give_back(kerntap_dump_control* buffer) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(buffer);
  }

 private:
  std::mutex mutex_;
  pid_t owner_ = 0;
  size_t made_ = 0;
  std::vector<kerntap_dump_control*> idle_;
};

void write_records(const kerntap_dump_control& control, const void* records) {
  kerntap_recorder_dumps(records, std::min(control.cursor, control.capacity), control.epoch, 0, 1);
  kerntap_recorder_count(KERNTAP_COUNTER_DUMPS_PAST_BUFFER, control.lost);
}

}  // namespace

DumpBuffer::DumpBuffer(const Dispatch& next, cl_context context, cl_device_id device)
    : next_(next), context_(context), device_(device) {
  const uint32_t wanted = kerntap_recorder_dump_capacity();
  const auto most_bytes =
      query<cl_ulong>(next.clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  kerntap_dump_control fresh{.epoch = kerntap_recorder_new_dump_epoch(),
                             .capacity = static_cast<uint32_t>(
                                 std::min<uint64_t>(wanted, most_bytes / KERNTAP_DUMP_UNIT))};
  if ((query<cl_device_type>(next.clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) !=
      0) {
    on_host_ = taps::immortal<Pool>().take(KERNTAP_DUMP_RECORDS_OFFSET +
                                           (size_t{wanted} * KERNTAP_DUMP_UNIT));
  }
  const auto create = [&](cl_mem_flags flags, size_t bytes, void* memory) {
    return status_ == CL_SUCCESS
               ? next.clCreateBuffer(context, CL_MEM_READ_WRITE | flags, bytes, memory, &status_)
               : nullptr;
  };
  const size_t bytes = size_t{fresh.capacity} * KERNTAP_DUMP_UNIT;
  if (on_host_ != nullptr) {
    *on_host_ = fresh;
    control_ = create(CL_MEM_USE_HOST_PTR, KERNTAP_DUMP_RECORDS_OFFSET, on_host_);
    records_ = create(CL_MEM_USE_HOST_PTR, bytes,
                      reinterpret_cast<char*>(on_host_) + KERNTAP_DUMP_RECORDS_OFFSET);
  } else {
    control_ = create(CL_MEM_COPY_HOST_PTR, sizeof fresh, &fresh);
    records_ = create(0, bytes, nullptr);
  }
}

DumpBuffer::~DumpBuffer() {
  for (cl_mem memory : {control_, records_}) {
    if (memory != nullptr) {
      next_.clReleaseMemObject(memory);
    }
  }
  if (on_host_ != nullptr) {
    std::atomic_ref(on_host_->epoch).store(0);
    taps::immortal<Pool>().give_back(on_host_);
  }
}

void DumpBuffer::count_launch() {
  if (on_host_ == nullptr) {
    ++unread_launches_;
    kerntap_recorder_count(KERNTAP_COUNTER_UNREAD_DUMPS, 1);
  }
}

void DumpBuffer::collect() {
  if (on_host_ != nullptr) {
    write_records(*on_host_, reinterpret_cast<char*>(on_host_) + KERNTAP_DUMP_RECORDS_OFFSET);
  } else if (unread_launches_ > 0 && collect_from_device()) {
    kerntap_recorder_count(KERNTAP_COUNTER_UNREAD_DUMPS, 0 - unread_launches_);
  }
}

/// It polls, because it may be inside one of the program's callbacks, where no call may block.
bool DumpBuffer::read_back(cl_command_queue queue, cl_mem source, size_t bytes,
                           void* destination) const {
  cl_event event = nullptr;
  if (next_.clEnqueueReadBuffer(queue, source, CL_FALSE, 0, bytes, destination, 0, nullptr,
                                &event) != CL_SUCCESS) {
    return false;
  }
  next_.clFlush(queue);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  cl_int status = CL_QUEUED;
  while (next_.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                              nullptr) == CL_SUCCESS &&
         status > CL_COMPLETE && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
  }
  next_.clReleaseEvent(event);
  return status == CL_COMPLETE;
}

bool DumpBuffer::collect_from_device() {
  struct Copy {
    kerntap_dump_control control;
    std::vector<char> records;
  };
  auto copy = std::make_unique<Copy>();
  // The tap's own queue, since the program's may be held up by later commands.
  const std::unique_ptr<_cl_command_queue, decltype(next_.clReleaseCommandQueue)> queue(
      next_.clCreateCommandQueue(context_, device_, 0, nullptr), next_.clReleaseCommandQueue);
  if (!queue) {
    return false;
  }
  bool whole = read_back(queue.get(), control_, sizeof copy->control, &copy->control);
  if (whole && copy->control.cursor > 0) {
    copy->records.resize(size_t{std::min(copy->control.cursor, copy->control.capacity)} *
                         KERNTAP_DUMP_UNIT);
    whole = read_back(queue.get(), records_, copy->records.size(), copy->records.data());
  }
  if (!whole) {
    [[maybe_unused]] const Copy* left_to_the_driver = copy.release();
    return false;
  }
  write_records(copy->control, copy->records.data());
  return true;
}

}  // namespace kerntap::opencl
