#include "compute/queues/tracing.hpp"

#include <algorithm>

#include "compute/launches/scalars.hpp"
#include "compute/queues/queue_state.hpp"

namespace kerntap::compute {
namespace {

std::vector<uint64_t> launches_of(std::span<const Event> events) {
  std::vector<uint64_t> ids;
  for (const Event& event : events) {
    if (event.state()) {
      ids.insert(ids.end(), event.state()->launches.begin(), event.state()->launches.end());
    }
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

uint64_t own_launch(const Command& command) {
  return command.kind == Operation::Kind::kNothing || command.launches.empty()
             ? 0
             : command.launches.front();
}

kerntap_task_argument task_argument(const Argument& argument) {
  const ScalarRow& row = row_of(argument.scalar);
  const bool is_address =
      argument.kind == Argument::Kind::kBuffer || argument.kind == Argument::Kind::kPointer;
  const char* value_type = argument.scalar != Scalar::kOther ? row.name : nullptr;
  return {.type = is_address ? row.pointer : value_type,
          .bytes = argument.data,
          .size = argument.bytes};
}

const char* traced_name(const Function& function) {
  return (function.name_in_trace.empty() ? function.name : function.name_in_trace).c_str();
}

uint64_t issue_task(const Operation& operation, const Command& command, uint64_t queue,
                    std::span<const Event> after) {
  std::vector<kerntap_task_argument> arguments;
  std::ranges::transform(operation.arguments, std::back_inserter(arguments), task_argument);
  const Geometry& geometry = operation.geometry;
  const bool is_kernel = operation.kind == Operation::Kind::kKernel;
  const uint32_t transfer_kind = operation.kind == Operation::Kind::kFill ? 2 : 1;
  kerntap_task task{.place = command.queue->device().place(),
                    .kind = is_kernel ? 0 : transfer_kind,
                    .dimensions = geometry.dimensions,
                    .name = is_kernel ? traced_name(*command.function) : name_of(operation.kind),
                    .queue = queue,
                    .bytes = is_kernel ? geometry.shared_bytes : operation.transfer.bytes,
                    .arguments = arguments.data(),
                    .argument_count = arguments.size()};
  for (size_t axis = 0; axis < 3; ++axis) {
    task.grid[axis] = divide_up(geometry.threads[axis], std::max<size_t>(geometry.block[axis], 1));
    task.block[axis] = geometry.block[axis];
  }
  const std::vector<uint64_t> deps = launches_of(after);
  kerntap_order order{.launch = own_launch(command), .deps = deps.data(), .dep_count = deps.size()};
  kerntap_order_next_launch(&order);
  const uint64_t id = kerntap_task_issue(&task);
  kerntap_order_next_launch(nullptr);
  return id;
}

}  // namespace

TracedIssue::TracedIssue(Command& command, std::span<const Event> after)
    : command_(command), deps_(launches_of(after)) {
  order_ = {.launch = own_launch(command), .deps = deps_.data(), .dep_count = deps_.size()};
  kerntap_order_next_launch(&order_);
}

TracedIssue::~TracedIssue() {
  kerntap_order_next_launch(nullptr);
  if (command_.serial != 0) {
    return;  // It was held, and other threads already read its launches.
  }
  if (command_.kind == Operation::Kind::kNothing) {
    command_.launches = std::move(deps_);
  } else if (order_.launch != 0) {
    command_.launches = {order_.launch};
  }
}

void trace_held(Operation& operation, Command& command, uint64_t queue,
                std::span<const Event> after) {
  command.launches.clear();
  if (operation.kind == Operation::Kind::kNothing) {
    command.launches = launches_of(after);
    return;
  }
  operation.task = command.queue->device().is_cpu() ? issue_task(operation, command, queue, after)
                                                    : kerntap_reserve_launch();
  if (operation.task != 0) {
    command.launches = {operation.task};
  }
}

void trace_skipped(const Operation& operation, const Command& command,
                   std::span<const Event> after) {
  if (own_launch(command) != 0) {
    const uint64_t id = command.queue->device().is_cpu() ? own_launch(command)
                                                         : issue_task(operation, command, 0, after);
    kerntap_task_end(id, 0, 0, "a dependency failed");
  }
}

void trace_ran(const Command& command, int64_t start_ns) {
  if (own_launch(command) != 0 && command.queue->device().is_cpu()) {
    kerntap_task_end(own_launch(command), start_ns, start_ns + command.cpu_time.count(),
                     command.failure ? command.failure->message.c_str() : nullptr);
  }
}

}  // namespace kerntap::compute
