// The functions that create, fill and enqueue command buffers.
#include <optional>
#include <span>

#include "taps/common/survive.hpp"
#include "taps/opencl/code/kernel.hpp"
#include "taps/opencl/command_buffers/command_buffer.hpp"
#include "taps/opencl/entry/extensions.hpp"
#include "taps/opencl/launches/transfers.hpp"
#include "taps/opencl/queues/unseen.hpp"
#include "taps/opencl/twins/twin_launches.hpp"

namespace kerntap::opencl {
namespace {

/// Since this revision, every command has a list of properties after its queue.
constexpr cl_version kCommandsHaveProperties = CL_MAKE_VERSION(0, 9, 5);

void* create(const Target& target, cl_uint count, const cl_command_queue* queues,
             const void* properties, cl_int* error) {
  void* handle = target.call<void*>(count, queues, properties, error);
  if (handle != nullptr) {
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG,
                   [&] { CommandBuffer::add(target.next, handle, {queues, count}); });
  }
  return handle;
}

/// Copies a buffer for other queues. With `automatic`, the driver chooses each command's queue.
void* remap(const Target& target, void* source, cl_bool automatic, cl_uint count,
            const cl_command_queue* queues, cl_uint handle_count, void* const* handles,
            void** new_handles, cl_int* error) {
  void* handle = target.call<void*>(source, automatic, count, queues, handle_count, handles,
                                    new_handles, error);
  const auto original = handle != nullptr ? command_buffers().find(source) : nullptr;
  if (!original) {
    return handle;
  }
  taps::or_count(KERNTAP_COUNTER_UNSEEN_WORK, [&] {
    const auto copy = CommandBuffer::add(target.next, handle, {queues, count});
    copy->has_unseen_commands = original->has_unseen_commands.load();
    const std::scoped_lock lock(original->mutex);
    copy->commands = std::vector(original->commands);
    for (cl_uint index = 0; index < handle_count; ++index) {
      if (const auto found = original->mutable_commands.find(handles[index]);
          found != original->mutable_commands.end()) {
        copy->mutable_commands[new_handles[index]] = found->second;
      }
    }
  });
  return handle;
}

cl_int retain(const Target& target, void* handle) {
  command_buffers().retain(handle);
  return target.call(handle);
}

cl_int release(const Target& target, void* handle) {
  command_buffers().release(handle);
  return target.call(handle);
}

/// Calls `describe` for the buffer at `handle`, once the driver has accepted a command for it.
template <typename Describe>
void add_command(const void* handle, cl_int status, Describe describe) {
  if (const auto buffer = status == CL_SUCCESS ? command_buffers().find(handle) : nullptr) {
    taps::or_count(KERNTAP_COUNTER_UNSEEN_WORK, [&] { describe(*buffer); });
  }
}

/// A twin in a command buffer cannot be told which launch it is, so it records no dumps. The
/// program's own kernel is as good, and prints them as it would untraced. But variables at program
/// scope exist once in each of the two programs, and the program's other launches use the twin's.
std::shared_ptr<TwinKernel> twin_to_record(const Dispatch& next, cl_kernel kernel) {
  std::shared_ptr<TwinKernel> twin = twin_kernels().find(kernel);
  if (!twin) {
    return nullptr;
  }
  if (twin->first_extra) {
    note_missing_dumps("it is in a command buffer");
  }
  auto* program = query<cl_program>(next.clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
  for (cl_device_id device :
       query_array<cl_device_id>(next.clGetProgramInfo, program, CL_PROGRAM_DEVICES)) {
    if (query<size_t>(next.clGetProgramBuildInfo, program, device,
                      CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE) > 0) {
      return twin;
    }
  }
  return nullptr;
}

cl_int add_kernel(const Target& target, void* handle, cl_command_queue queue,
                  const void* properties, cl_kernel kernel, cl_uint dimensions,
                  const size_t* offset, const size_t* global, const size_t* local,
                  cl_uint wait_count, const cl_uint* waits, cl_uint* sync_point,
                  void** mutable_handle) {
  const auto forward = [&](cl_kernel chosen) {
    return target.call(handle, queue, properties, chosen, dimensions, offset, global, local,
                       wait_count, waits, sync_point, mutable_handle);
  };
  const Dispatch& next = target.next;
  bool took_twin = false;
  taps::or_count(KERNTAP_COUNTER_LOST_DUMPS, [&] {
    const std::shared_ptr<TwinKernel> twin = twin_to_record(next, kernel);
    took_twin = twin && record_twin(*twin, forward) == CL_SUCCESS;
  });
  const cl_int status = took_twin ? CL_SUCCESS : forward(kernel);
  add_command(handle, status, [&](CommandBuffer& buffer) {
    Kernel* known = Kernel::of(kernel);
    if (known == nullptr) {
      buffer.has_unseen_commands = true;
      return;
    }
    const size_t place = buffer.place_of(queue);
    Kernel::State state = known->state_on(
        query<cl_device_id>(next.clGetCommandQueueInfo, buffer.queues[place], CL_QUEUE_DEVICE));
    RecordedCommand command{.kernel = state.id,
                            .queue = place,
                            .arguments = std::move(state.arguments),
                            .local_memory_bytes = state.local_memory_bytes,
                            .candidate = state.candidate};
    command.geometry.update({dimensions, offset, global, local});
    if (took_twin && next.clRetainKernel(kernel) == CL_SUCCESS) {
      command.replaced_kernel.reset(kernel, next.clReleaseKernel);
    }
    buffer.append(std::move(command), mutable_handle != nullptr ? *mutable_handle : nullptr);
  });
  return status;
}

/// A command's own parameters, which follow the buffer, the queue and any list of properties.
struct Operands {
  const ExtensionCall& call;
  size_t first;

  [[nodiscard]] size_t size(size_t index) const { return call.argument<size_t>(first + index); }

  [[nodiscard]] const void* address(size_t index) const {
    return call.argument<const void*>(first + index);
  }

  [[nodiscard]] const size_t* region(size_t index) const {
    return call.argument<const size_t*>(first + index);
  }

  [[nodiscard]] Bytes pixels(size_t image_index, size_t region_index) const {
    return image_bytes(call.target.next, call.argument<cl_mem>(first + image_index),
                       region(region_index));
  }
};

template <typename Describe>
uintptr_t add_transfer(const ExtensionCall& call) {
  const uintptr_t result = call.forward();
  add_command(call.argument<void*>(0), static_cast<cl_int>(result), [&](CommandBuffer& buffer) {
    const cl_version revision = buffer.revisions.command_buffer;
    if (revision == 0) {
      buffer.has_unseen_commands = true;
      return;
    }
    const Transfer transfer = Describe{}({call, revision >= kCommandsHaveProperties ? 3U : 2U});
    RecordedCommand command{.kernel = transfer.define(call.target.name),
                            .queue = buffer.place_of(call.argument<cl_command_queue>(1))};
    transfer.add_to(command.facts);
    buffer.append(std::move(command));
  });
  return result;
}

uintptr_t add_unknown_command(const ExtensionCall& call) {
  if (const auto buffer = command_buffers().find(call.argument<void*>(0))) {
    buffer->has_unseen_commands = true;
  }
  return call.forward();
}

cl_int enqueue_buffer(const Target& target, cl_uint count, cl_command_queue* given, void* handle,
                      cl_uint wait_count, const cl_event* waits, cl_event* out) {
  const auto buffer = command_buffers().find(handle);
  if (!buffer) {
    const UnseenCall unseen(nullptr);
    return target.call(count, given, handle, wait_count, waits, out);
  }
  const auto queues = count > 0 && given != nullptr
                          ? std::span<const cl_command_queue>(given, count)
                          : std::span<const cl_command_queue>(buffer->queues);
  std::optional<UnseenCall> unseen;
  if (buffer->has_unseen_commands) {
    // With several queues, it is not known which of them to wait for.
    unseen.emplace(queues.size() == 1 ? queues.front() : nullptr);
  }
  Enqueue enqueue(target.next, queues.front(), {wait_count, waits, out}, target.name);
  taps::or_count(KERNTAP_COUNTER_LOST_LAUNCHES, [&] { buffer->write_replay(enqueue, queues); });
  return enqueue.finish(call_driver(enqueue, [&] {
    return target.call(count, given, handle, wait_count, waits, enqueue.event());
  }));
}

template <typename Describe>
ExtensionRow transfer_row(const char* name, Describe /*describe*/) {
  return {name, add_transfer<Describe>};
}

void add_transfer_commands(Handlers& handlers) {
  static constexpr auto kWithin = KERNTAP_DIRECTION_DEVICE_TO_DEVICE;
#define KERNTAP_ROW(name, ...) \
  transfer_row(name, [](const Operands& given) -> Transfer { return __VA_ARGS__; })
  handlers.add({
      KERNTAP_ROW("clCommandCopyBufferKHR", {kWithin, given.size(4)}),
      KERNTAP_ROW("clCommandCopyBufferRectKHR", {kWithin, volume(given.region(4))}),
      KERNTAP_ROW("clCommandCopyBufferToImageKHR", {kWithin, given.pixels(1, 4)}),
      KERNTAP_ROW("clCommandCopyImageKHR", {kWithin, given.pixels(0, 4)}),
      KERNTAP_ROW("clCommandCopyImageToBufferKHR", {kWithin, given.pixels(0, 3)}),
      KERNTAP_ROW("clCommandFillBufferKHR", {std::nullopt, given.size(4)}),
      KERNTAP_ROW("clCommandFillImageKHR", {std::nullopt, given.pixels(0, 3)}),
      KERNTAP_ROW("clCommandSVMMemcpyKHR",
                  {svm_direction(given.address(0), given.address(1)), given.size(2)}),
      KERNTAP_ROW("clCommandSVMMemFillKHR", {std::nullopt, given.size(3)}),
  });
#undef KERNTAP_ROW
}

}  // namespace

void add_command_buffer_handlers(Handlers& handlers) {
  add_transfer_commands(handlers);
  handlers.add({{"clCreateCommandBufferKHR", kTyped<create>},
                {"clRemapCommandBufferKHR", kTyped<remap>},
                {"clRetainCommandBufferKHR", kTyped<retain>},
                {"clReleaseCommandBufferKHR", kTyped<release>},
                {"clEnqueueCommandBufferKHR", kTyped<enqueue_buffer>},
                {"clCommandNDRangeKernelKHR", kTyped<add_kernel>},
                {"clCommandBarrierWithWaitListKHR", nullptr},
                names_from("clCommand", add_unknown_command)});
}

}  // namespace kerntap::opencl
