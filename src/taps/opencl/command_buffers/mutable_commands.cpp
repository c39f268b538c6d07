// Follows the changes that a program makes to the kernels in a command buffer between its replays
// (cl_khr_command_buffer_mutable_dispatch).
//
// The structs are declared here because they differ between the revisions of the extension, while
// the tap must serve drivers of any revision, whichever headers it was built with.
#include <span>

#include "taps/common/survive.hpp"
#include "taps/opencl/command_buffers/command_buffer.hpp"
#include "taps/opencl/entry/extensions.hpp"

namespace kerntap::opencl {
namespace {

/// Since this revision, the updates come as an array. Before it, they came as a chain of structs.
constexpr cl_version kUpdatesAreAnArray = CL_MAKE_VERSION(0, 9, 2);

constexpr cl_uint kCommandsBufferQuery = 0x12A1;
constexpr cl_uint kCommandsKernelQuery = 0x12A3;

struct ArgumentUpdate {
  cl_uint index;
  size_t size;
  const void* value;
};

struct KernelUpdate {
  static constexpr cl_uint kType = 0;  ///< Its number in the array of types.

  const void* command;
  cl_uint argument_count;
  cl_uint pointer_count;
  cl_uint execution_info_count;
  cl_uint dimensions;
  const ArgumentUpdate* arguments;
  const ArgumentUpdate* pointers;
  const void* execution_infos;
  const size_t* offset;
  const size_t* global;
  const size_t* local;
};

struct ChainedKernelUpdate {
  cl_uint type;
  const void* next;
  KernelUpdate update;
};

struct ChainedUpdates {
  cl_uint type;
  const void* next;
  cl_uint count;
  const ChainedKernelUpdate* updates;
};

void update_argument(RecordedCommand& command, const ArgumentUpdate& update) {
  static constexpr const void* kNull = nullptr;
  if (update.index >= command.arguments.all().size()) {
    return;
  }
  const kerntap_arg old = command.arguments.all()[update.index];
  kerntap_arg now{.form = KERNTAP_ARG_VALUE, .size = update.size, .bytes = update.value};
  if (update.value == nullptr && old.bytes != nullptr) {
    now = {KERNTAP_ARG_POINTER, sizeof kNull, static_cast<const void*>(&kNull)};
  } else if (update.value == nullptr) {
    now.form = KERNTAP_ARG_LOCAL;
    if (command.local_memory_bytes) {
      *command.local_memory_bytes += update.size - old.size;
    }
  }
  command.arguments.set(update.index, now);
}

void apply(CommandBuffer& buffer, const KernelUpdate& update) {
  const auto found = buffer.mutable_commands.find(update.command);
  if (found == buffer.mutable_commands.end()) {
    return;
  }
  RecordedCommand& command = buffer.commands[found->second];
  command.geometry.update({update.dimensions, update.offset, update.global, update.local});
  for (const ArgumentUpdate& argument : std::span(update.arguments, update.argument_count)) {
    update_argument(command, argument);
  }
  for (const ArgumentUpdate& pointer : std::span(update.pointers, update.pointer_count)) {
    command.arguments.set(pointer.index, {KERNTAP_ARG_POINTER, sizeof pointer.value,
                                          static_cast<const void*>(&pointer.value)});
  }
}

/// Returns whether it understood all the updates.
bool apply_all(CommandBuffer& buffer, const ExtensionCall& call) {
  if (buffer.revisions.mutable_dispatch == 0) {
    return false;
  }
  if (buffer.revisions.mutable_dispatch < kUpdatesAreAnArray) {
    const auto* chain = call.argument<const ChainedUpdates*>(1);
    for (const ChainedKernelUpdate& link : std::span(chain->updates, chain->count)) {
      apply(buffer, link.update);
    }
    return chain->next == nullptr;
  }
  for (cl_uint index = 0; index < call.argument<cl_uint>(1); ++index) {
    if (call.argument<const cl_uint*>(2)[index] != KernelUpdate::kType) {
      return false;
    }
    apply(buffer, *call.argument<const KernelUpdate* const*>(3)[index]);
  }
  return true;
}

uintptr_t update_commands(const ExtensionCall& call) {
  const uintptr_t result = call.forward();
  const auto buffer = command_buffers().find(call.argument<void*>(0));
  if (!buffer || static_cast<cl_int>(result) != CL_SUCCESS) {
    return result;
  }
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    const std::scoped_lock lock(buffer->mutex);
    if (!apply_all(*buffer, call)) {
      // Unknown values are better than the old ones, which may now be wrong.
      for (const auto& [handle, place] : buffer->mutable_commands) {
        buffer->commands[place].arguments.mark_unreadable();
        buffer->commands[place].geometry = {};
      }
    }
  });
  return result;
}

/// The program must get its own kernel back, and not the twin that the driver was given.
cl_int get_command_info(const Target& target, void* command, cl_uint name, size_t size, void* value,
                        size_t* size_out) {
  const cl_int status = target.call(command, name, size, value, size_out);
  if (status != CL_SUCCESS || name != kCommandsKernelQuery || value == nullptr) {
    return status;
  }
  void* handle = nullptr;
  target.call(command, kCommandsBufferQuery, sizeof handle, static_cast<void*>(&handle), size_out);
  if (const auto buffer = command_buffers().find(handle)) {
    const std::scoped_lock lock(buffer->mutex);
    const auto found = buffer->mutable_commands.find(command);
    if (found != buffer->mutable_commands.end() &&
        buffer->commands[found->second].replaced_kernel) {
      *static_cast<cl_kernel*>(value) = buffer->commands[found->second].replaced_kernel.get();
    }
  }
  return status;
}

}  // namespace

void add_mutable_command_handlers(Handlers& handlers) {
  handlers.add({{"clUpdateMutableCommandsKHR", update_commands},
                {"clGetMutableCommandInfoKHR", kTyped<get_command_info>}});
}

}  // namespace kerntap::opencl
