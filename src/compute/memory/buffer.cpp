// Implements the public Buffer's copies and fills.
#include "kerntap/compute/buffer.hpp"

#include <fmt/core.h>

#include <cstring>

#include "compute/memory/buffer_state.hpp"
#include "compute/queues/queue_state.hpp"

namespace kerntap {
namespace {

using compute::BufferState;
using compute::Operation;

BufferState& made(const std::shared_ptr<BufferState>& buffer) {
  if (!buffer) {
    throw ComputeError("this Buffer was never made, or was moved from");
  }
  return *buffer;
}

/// The operation is complete except for its offset. `other` is the source of a copy.
Event transfer(BufferState& buffer, Operation operation, size_t each_bytes,
               const TransferOptions& options, BufferState* other = nullptr) {
  compute::DeviceState& device = buffer.device();
  const auto subject = [&device, kind = operation.kind] {
    return fmt::format("a {} on {}", name_of(kind), device.info.id);
  };
  return Event(compute::on_behalf_of(subject, [&] {
    compute::QueueState& queue = device.choose(options.queue);
    const size_t size = buffer.bytes() / each_bytes;
    const size_t offset = options.offset.value;
    const size_t count = operation.transfer.bytes / each_bytes;
    if (offset > size || count > size - offset) {
      throw ComputeError(
          fmt::format("{} elements from {} on do not fit a buffer of {}", count, offset, size));
    }
    if (other != nullptr && &other->device() != &device) {
      throw ComputeError(
          fmt::format("its source is on {}; go through the host", other->device().info.id));
    }
    if (count == 0 || other == &buffer) {
      return queue.submit({}, nullptr, options.after);
    }
    operation.transfer.offset = offset * each_bytes;
    if (device.is_cpu() && !device.is_traced && &queue == device.copy_queue().get()) {
      // The caller waits for this copy, so it goes through the queue's thread only if a trace has
      // to show it.
      queue.run_here(operation);
      return std::shared_ptr<compute::Command>();
    }
    operation.timed = options.timed && queue.is_timed();
    auto command = queue.submit(operation, nullptr, options.after);
    buffer.note_use(*command);
    if (other != nullptr) {
      other->note_use(*command);
    }
    return command;
  }));
}

}  // namespace

size_t BufferBase::size_bytes() const {
  return state_ ? state_->bytes() : 0;
}

void* BufferBase::native() const {
  return state_ ? state_->handle() : nullptr;
}

void BufferBase::sync() const {
  made(state_).sync();
}

Event BufferBase::write_bytes(const void* source, Elements elements,
                              const TransferOptions& options) const {
  const compute::Transfer what{
      .target = native(), .source = source, .bytes = elements.count * elements.bytes};
  return transfer(made(state_), {.kind = Operation::Kind::kWrite, .transfer = what}, elements.bytes,
                  options);
}

Event BufferBase::read_bytes(void* target, Elements elements,
                             const TransferOptions& options) const {
  const compute::Transfer what{
      .target = target, .source = native(), .bytes = elements.count * elements.bytes};
  return transfer(made(state_), {.kind = Operation::Kind::kRead, .transfer = what}, elements.bytes,
                  options);
}

void BufferBase::read_now(void* target) const {
  read_bytes(target, {size_bytes(), 1}, {.queue = Queue(made(state_).device().copy_queue())})
      .wait();
}

Event BufferBase::copy_bytes(const BufferBase& source, Elements elements,
                             const TransferOptions& options) const {
  const compute::Transfer what{
      .target = native(), .source = source.native(), .bytes = elements.count * elements.bytes};
  return transfer(made(state_), {.kind = Operation::Kind::kCopy, .transfer = what}, elements.bytes,
                  options, &made(source.state_));
}

Event BufferBase::fill_bytes(const void* pattern, size_t bytes,
                             const TransferOptions& options) const {
  const size_t size = size_bytes() / bytes;
  compute::Transfer what{.target = native(),
                         .bytes = (size - std::min(size, options.offset.value)) * bytes,
                         .pattern_bytes = bytes};
  std::memcpy(what.pattern.data(), pattern, bytes);
  return transfer(made(state_), {.kind = Operation::Kind::kFill, .transfer = what}, bytes, options);
}

}  // namespace kerntap
