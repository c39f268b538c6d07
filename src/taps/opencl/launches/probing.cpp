#include "taps/opencl/launches/probing.hpp"

#include <bit>
#include <chrono>
#include <memory>
#include <thread>

#include "taps/opencl/error_name.hpp"

namespace kerntap::opencl {
namespace {

cl_mem buffer_of(probes::Memory memory) {
  return std::bit_cast<cl_mem>(memory);
}

class ProbedDevice final : public probes::Device {
 public:
  ProbedDevice(const Dispatch& next, cl_context context, cl_device_id device)
      : next_(next),
        context_(context),
        device_(device),
        queue_(nullptr, next.clReleaseCommandQueue) {}

  [[nodiscard]] bool is_host() const override {
    const auto type = query<cl_device_type>(next_.clGetDeviceInfo, device_, CL_DEVICE_TYPE);
    return (type & CL_DEVICE_TYPE_CPU) != 0;
  }

  [[nodiscard]] uint64_t largest_allocation_bytes() const override {
    return query<cl_ulong>(next_.clGetDeviceInfo, device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  }

  probes::Result allocate(size_t bytes, probes::Memory& made) override {
    return create(0, bytes, nullptr, made);
  }

  probes::Result allocate_copy(const void* host, size_t bytes, probes::Memory& made) override {
    return create(CL_MEM_COPY_HOST_PTR, bytes, const_cast<void*>(host), made);
  }

  probes::Result map(void* host, size_t bytes, probes::Memory& made) override {
    return create(CL_MEM_USE_HOST_PTR, bytes, host, made);
  }

  void release(probes::Memory memory) override { next_.clReleaseMemObject(buffer_of(memory)); }

  /// It polls, because it may be inside one of the program's callbacks, where no call may block.
  bool read(probes::Memory memory, size_t bytes, void* host) override {
    if (!queue_) {
      queue_.reset(next_.clCreateCommandQueue(context_, device_, 0, nullptr));
    }
    cl_event event = nullptr;
    if (!queue_ || next_.clEnqueueReadBuffer(queue_.get(), buffer_of(memory), CL_FALSE, 0, bytes,
                                             host, 0, nullptr, &event) != CL_SUCCESS) {
      return false;
    }
    next_.clFlush(queue_.get());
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

 private:
  probes::Result create(cl_mem_flags flags, size_t bytes, void* host, probes::Memory& made) {
    cl_int status = CL_SUCCESS;
    made = std::bit_cast<probes::Memory>(
        next_.clCreateBuffer(context_, CL_MEM_READ_WRITE | flags, bytes, host, &status));
    if (status != CL_SUCCESS) {
      return probes::Refusal{.cause = "clCreateBuffer gave " + error_name(status)};
    }
    return std::nullopt;
  }

  const Dispatch& next_;
  cl_context context_;
  cl_device_id device_;
  /// Reads go through a queue of the tap's own, since later commands may hold up the program's.
  std::unique_ptr<_cl_command_queue, decltype(Dispatch::clReleaseCommandQueue)> queue_;
};

class EventCompletion final : public probes::Completion {
 public:
  EventCompletion(const Dispatch& next, cl_event event) : next_(next), event_(event) {
    next_.clRetainEvent(event_);
  }
  EventCompletion(const EventCompletion&) = delete;
  EventCompletion& operator=(const EventCompletion&) = delete;
  ~EventCompletion() override { next_.clReleaseEvent(event_); }

  [[nodiscard]] bool has_ended() const override {
    return query<cl_int>(next_.clGetEventInfo, event_, CL_EVENT_COMMAND_EXECUTION_STATUS) <=
           CL_COMPLETE;
  }

 private:
  const Dispatch& next_;
  cl_event event_;
};

class ProbedQueue final : public probes::Stream {
 public:
  explicit ProbedQueue(Enqueue& enqueue)
      : Stream(KERNTAP_BACKEND_OPENCL, enqueue.queue()->number), enqueue_(enqueue) {}

  [[nodiscard]] probes::Context context() const override { return context_handle(); }

  [[nodiscard]] std::shared_ptr<probes::Device> device() const override {
    return std::make_shared<ProbedDevice>(enqueue_.next(), context_handle(),
                                          enqueue_.queue()->device_handle);
  }

  void pass_dump_buffer(probes::Memory control, probes::Memory records) override {
    dump_buffer = {.control = buffer_of(control), .records = buffer_of(records)};
  }

  [[nodiscard]] std::unique_ptr<probes::Completion> completion() const override {
    const cl_event* event = enqueue_.event();
    return event != nullptr && *event != nullptr
               ? std::make_unique<EventCompletion>(enqueue_.next(), *event)
               : nullptr;
  }

  DumpBuffer dump_buffer;

 private:
  [[nodiscard]] cl_context context_handle() const {
    return query<cl_context>(enqueue_.next().clGetCommandQueueInfo, enqueue_.queue_handle(),
                             CL_QUEUE_CONTEXT);
  }

  Enqueue& enqueue_;
};

}  // namespace

cl_int call_between_probes(Enqueue& enqueue, std::span<const probes::Launch> launches,
                           const std::function<cl_int(const DumpBuffer&)>& forward) {
  if (enqueue.queue() == nullptr) {
    return forward({});
  }
  ProbedQueue queue(enqueue);
  probes::ProbedCall probed(queue, launches);
  enqueue.enter_driver();
  const cl_int status = forward(queue.dump_buffer);
  enqueue.leave_driver(status);
  const int64_t returned_ns = kerntap_recorder_now_ns();
  probed.finish({.accepted = status == CL_SUCCESS});
  taps::note_overhead(KERNTAP_BACKEND_OPENCL, taps::kProbeOverhead, returned_ns);
  return status;
}

}  // namespace kerntap::opencl
