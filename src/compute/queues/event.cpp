// Implements the public Event and Queue.
#include "kerntap/compute/queue.hpp"

#include <fmt/core.h>

#include "compute/queues/command.hpp"
#include "compute/queues/queue_state.hpp"

namespace kerntap {

std::string compute::Command::subject() const {
  const std::string& device = queue->device().info.id;
  return function ? fmt::format("kernel '{}' on {}", function->name, device)
                  : fmt::format("a {} on {}", name_of(kind), device);
}

std::shared_ptr<compute::Failure> compute::Command::outcome() const {
  queue->await_issue(serial);
  if (failure) {
    return failure;
  }
  queue->await(serial, marker);
  return queue->fault_at(serial);
}

void Event::wait() const {
  if (!command_) {
    return;
  }
  command_->queue->check_may_wait(command_->serial);
  if (const std::shared_ptr<compute::Failure> failure = command_->outcome()) {
    failure->is_reported = true;
    if (!command_->failure) {
      throw ComputeError(command_->subject() + " did not finish: " + failure->message);
    }
    throw ComputeError(!command_->is_skipped
                           ? failure->message
                           : command_->subject() + " did not run, since it waited for " +
                                 failure->message);
  }
}

bool Event::is_done() const {
  if (!command_) {
    return true;
  }
  compute::QueueState& queue = *command_->queue;
  queue.device().check_own();
  return queue.has_issued(command_->serial) &&
         (command_->failure || queue.poll(command_->serial, command_->marker));
}

std::chrono::nanoseconds Event::duration() const {
  wait();
  if (!command_ || command_->kind == compute::Operation::Kind::kNothing) {
    return {};
  }
  if (!command_->timed) {
    throw ComputeError(command_->subject() +
                       " has no duration: it or its queue was made with .timed = false");
  }
  return compute::on_behalf_of(
      [this] { return command_->subject(); },
      [this] { return command_->marker ? command_->marker->duration() : command_->cpu_time; });
}

void Queue::wait() const {
  if (!state_) {
    throw ComputeError("a default Queue belongs to no device; wait on Device::queue()");
  }
  state_->finish(state_->last());
}

void* Queue::native() const {
  return state_ ? state_->native() : nullptr;
}

}  // namespace kerntap
