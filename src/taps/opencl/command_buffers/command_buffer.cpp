#include "taps/opencl/command_buffers/command_buffer.hpp"

#include <algorithm>
#include <string_view>

#include "taps/common/survive.hpp"
#include "taps/opencl/capture/kernel_capture.hpp"

namespace kerntap::opencl {
namespace {

Revisions revisions_of(const Dispatch& next, cl_command_queue queue) {
  auto* device = query<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  Revisions revisions;
  for (const cl_name_version& extension : query_array<cl_name_version>(
           next.clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS_WITH_VERSION)) {
    const std::string_view name = extension.name;
    if (name == "cl_khr_command_buffer") {
      revisions.command_buffer = extension.version;
    } else if (name == "cl_khr_command_buffer_mutable_dispatch") {
      revisions.mutable_dispatch = extension.version;
    }
  }
  return revisions;
}

}  // namespace

void SavedGeometry::update(const Geometry& given) {
  dimensions_ = given.dimensions != 0 ? std::min<cl_uint>(given.dimensions, 3) : dimensions_;
  const auto replace = [this](Extents& saved, const size_t* extents) {
    if (extents != nullptr) {
      std::copy_n(extents, dimensions_, saved.emplace().begin());
    }
  };
  replace(offset_, given.offset);
  replace(global_, given.global);
  replace(local_, given.local);
}

Geometry SavedGeometry::view() const {
  const auto data = [](const Extents& saved) { return saved ? saved->data() : nullptr; };
  return {dimensions_, data(offset_), data(global_), data(local_)};
}

std::shared_ptr<CommandBuffer> CommandBuffer::add(const Dispatch& next, const void* handle,
                                                  std::span<const cl_command_queue> queues) {
  static std::atomic<uint64_t> count = 0;
  auto buffer = std::make_shared<CommandBuffer>();
  buffer->number = ++count;
  buffer->queues.assign(queues.begin(), queues.end());
  buffer->revisions = revisions_of(next, buffer->queues.at(0));
  command_buffers().assign(handle, buffer);
  return buffer;
}

size_t CommandBuffer::place_of(cl_command_queue queue) const {
  const auto found = std::ranges::find(queues, queue);
  return found != queues.end() ? static_cast<size_t>(found - queues.begin()) : 0;
}

void CommandBuffer::append(RecordedCommand command, const void* handle) {
  const std::scoped_lock lock(mutex);
  commands.push_back(std::move(command));
  if (handle != nullptr) {
    mutable_commands[handle] = commands.size() - 1;
  }
}

void CommandBuffer::write_replay(Enqueue& enqueue, std::span<const cl_command_queue> given_queues) {
  const std::scoped_lock lock(mutex);
  for (const RecordedCommand& command : commands) {
    taps::FactList facts = command.facts;
    facts.add(KERNTAP_FACT_GRAPH, number);
    command.geometry.view().add_to(facts);
    if (command.local_memory_bytes) {
      facts.add(KERNTAP_FACT_GROUP_MEMORY_BYTES, *command.local_memory_bytes);
    }
    enqueue.write_replayed(Queue::find(given_queues[command.queue % given_queues.size()]),
                           command.kernel, facts, command.arguments.for_launch(facts));
    if (probes::is_open(command.candidate)) {
      refuse_if_chosen(*command.candidate, enqueue.launch());
    }
  }
}

CountedMap<CommandBuffer>& command_buffers() {
  return taps::immortal<CountedMap<CommandBuffer>>();
}

}  // namespace kerntap::opencl
