// Issues launches, copies and fills to an OpenCL command queue.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "compute/opencl/parts.hpp"

namespace kerntap::compute::opencl {
namespace {

class ClMarker final : public Marker {
 public:
  ClMarker() = default;
  ClMarker(const ClMarker&) = delete;
  ClMarker& operator=(const ClMarker&) = delete;
  ~ClMarker() override {  // NOLINT(bugprone-exception-escape): the loader is there by now.
    if (event != nullptr) {
      api().clReleaseEvent(event);
    }
  }

  [[nodiscard]] std::string wait() const override {
    const cl_int status = api().clWaitForEvents(1, &event);
    const std::string fault = poll().value_or("");
    return status == CL_SUCCESS || !fault.empty() ? fault : status_text(status);
  }

  [[nodiscard]] std::optional<std::string> poll() const override {
    cl_int state = CL_COMPLETE;
    const cl_int status = api().clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                               sizeof state, &state, nullptr);
    state = status != CL_SUCCESS ? status : state;
    if (state > CL_COMPLETE) {
      return std::nullopt;
    }
    return state == CL_COMPLETE ? "" : status_text(state);
  }

  [[nodiscard]] std::chrono::nanoseconds duration() const override {
    const auto time = [this](cl_profiling_info which) {
      return answer<cl_ulong>(api().clGetEventProfilingInfo, event, which);
    };
    return std::chrono::nanoseconds(time(CL_PROFILING_COMMAND_END) -
                                    time(CL_PROFILING_COMMAND_START));
  }

  cl_event event = nullptr;
};

/// A copy of a fixed size stays in a register.
template <typename Word>
uint64_t bits_at(const void* data) {
  Word word = 0;
  std::memcpy(&word, data, sizeof word);
  return word;
}

std::optional<ClFunction::Setting> setting_of(const Argument& argument) {
  uint64_t bits = argument.buffer_number;
  if (argument.kind == Argument::Kind::kValue) {
    if (argument.scalar == Scalar::kOther || (argument.bytes != 4 && argument.bytes != 8)) {
      return std::nullopt;
    }
    bits =
        argument.bytes == 4 ? bits_at<uint32_t>(argument.data) : bits_at<uint64_t>(argument.data);
  }
  return ClFunction::Setting{.bits = bits, .size = argument.bytes, .kind = argument.kind};
}

struct Events {
  cl_uint count;
  const cl_event* waits;
  cl_event* out;
};

class ClStream final : public Stream {
 public:
  ClStream(const Context& context, cl_command_queue_properties properties)
      : queue_(created(cl_.clCreateCommandQueue, context.handle, context.device, properties)) {}
  ClStream(const ClStream&) = delete;
  ClStream& operator=(const ClStream&) = delete;
  ~ClStream() override { cl_.clReleaseCommandQueue(queue_); }

  [[nodiscard]] void* native() const override { return queue_; }
  void flush() override { cl_.clFlush(queue_); }

  std::shared_ptr<Marker> mark() override {
    auto marker = std::make_shared<ClMarker>();
    check(cl_.clEnqueueMarkerWithWaitList(queue_, 0, nullptr, &marker->event));
    return marker;
  }

  std::shared_ptr<Marker> issue(const Operation& operation, const Markers& waits) override {
    std::vector<cl_event> list;
    for (const std::shared_ptr<Marker>& wait : waits) {
      list.push_back(static_cast<const ClMarker&>(*wait).event);
    }
    auto marker = operation.timed ? std::make_shared<ClMarker>() : nullptr;
    const Events events{static_cast<cl_uint>(list.size()), list.empty() ? nullptr : list.data(),
                        marker ? &marker->event : nullptr};
    check(operation.kind == Operation::Kind::kKernel
              ? launch(operation, events)
              : transfer(operation.kind, operation.transfer, events));
    return marker;
  }

 private:
  void set_argument(ClFunction& function, size_t index, const Argument& argument) const {
    const std::optional<ClFunction::Setting> setting = setting_of(argument);
    if (setting && function.settings[index] == setting && !function.is_lent) {
      return;
    }
    const cl_int status = cl_.clSetKernelArg(function.handle(), static_cast<cl_uint>(index),
                                             argument.bytes, argument.data);
    function.settings[index] = status == CL_SUCCESS ? setting : std::nullopt;
    if (status != CL_SUCCESS) {
      throw ComputeError(fmt::format("argument {} has {} bytes, and for {} the driver answered {}",
                                     index + 1, argument.bytes,
                                     function.parameters[index].declaration, status_text(status)));
    }
  }

  [[nodiscard]] cl_int launch(const Operation& operation, const Events& events) const {
    auto& function = static_cast<ClFunction&>(*operation.function);
    const Geometry& geometry = operation.geometry;
    const std::scoped_lock lock(function.mutex);
    function.settings.resize(function.parameters.size());
    size_t index = 0;
    for (const Argument& argument : operation.arguments) {
      set_argument(function, index++, argument);
    }
    // OpenCL refuses a local memory argument of zero bytes.
    if (index < function.parameters.size()) {
      set_argument(function, index,
                   argument_of(LocalBytes{std::max<size_t>(geometry.shared_bytes, 1)}));
    }
    const cl_int status = cl_.clEnqueueNDRangeKernel(
        queue_, function.handle(), geometry.dimensions, nullptr, geometry.threads.data(),
        geometry.has_block() ? geometry.block.data() : nullptr, events.count, events.waits,
        events.out);
    const size_t group = geometry.block[0] * geometry.block[1] * geometry.block[2];
    if (status != CL_SUCCESS && group > function.info.max_group_size) {
      throw ComputeError(fmt::format("a group of {} threads is too large; the limit is {}", group,
                                     function.info.max_group_size.value_or(0)));
    }
    return status;
  }

  [[nodiscard]] cl_int transfer(Operation::Kind kind, const Transfer& what,
                                const Events& events) const {
    auto* target = static_cast<cl_mem>(what.target);
    auto* source = static_cast<cl_mem>(const_cast<void*>(what.source));
    const auto [count, waits, out] = events;
    switch (kind) {
      case Operation::Kind::kWrite:
        return cl_.clEnqueueWriteBuffer(queue_, target, CL_FALSE, what.offset, what.bytes,
                                        what.source, count, waits, out);
      case Operation::Kind::kRead:
        return cl_.clEnqueueReadBuffer(queue_, source, CL_FALSE, what.offset, what.bytes,
                                       what.target, count, waits, out);
      case Operation::Kind::kCopy:
        return cl_.clEnqueueCopyBuffer(queue_, source, target, 0, what.offset, what.bytes, count,
                                       waits, out);
      case Operation::Kind::kFill:
        return cl_.clEnqueueFillBuffer(queue_, target, what.pattern.data(), what.pattern_bytes,
                                       what.offset, what.bytes, count, waits, out);
      default:
        return count > 0 ? cl_.clEnqueueBarrierWithWaitList(queue_, count, waits, nullptr)
                         : CL_SUCCESS;
    }
  }

  const Api& cl_ = api();
  cl_command_queue queue_;
};

}  // namespace

std::unique_ptr<Stream> make_stream(const Context& context, QueueOptions options) {
  return std::make_unique<ClStream>(context, options.timed ? CL_QUEUE_PROFILING_ENABLE : 0);
}

}  // namespace kerntap::compute::opencl
