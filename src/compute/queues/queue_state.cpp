#include "compute/queues/queue_state.hpp"

#include <algorithm>
#include <cstring>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

#include "compute/queues/tracing.hpp"

namespace kerntap::compute {
namespace {

/// Past this many held commands, the launching thread waits, as it would for a driver's full queue.
constexpr size_t kMostHeld = 4096;
constexpr std::chrono::milliseconds kWorkerPatience(500);

bool has_failed(const Event& event) {
  return event.state() && event.is_done() && event.state()->outcome();
}

}  // namespace

/// An operation with its own copy of the arguments.
struct QueueState::Held {
  Held(const Operation& given, std::shared_ptr<Command> taken, std::span<const Event> events)
      : operation(given),
        command(std::move(taken)),
        after(events.begin(), events.end()),
        arguments(given.arguments.begin(), given.arguments.end()) {
    size_t total = 0;
    for (const Argument& argument : arguments) {
      total += argument.data != nullptr ? argument.bytes : 0;
    }
    values.resize(total);
    for (std::byte* next = values.data(); Argument& argument : arguments) {
      if (argument.data != nullptr) {
        argument.data = std::memcpy(next, argument.data, argument.bytes);
        next += argument.bytes;
      }
    }
    operation.arguments = arguments;
    operation.float_mode = FloatMode::current();
  }

  Operation operation;
  std::shared_ptr<Command> command;
  std::vector<Event> after;
  std::vector<Argument> arguments;
  std::vector<std::byte> values;
};

QueueState::~QueueState() {
  if (device_.is_inherited()) {
    // The parent's driver objects are not this process's to destroy.
    std::ignore = stream_.release();
  }
}

uint64_t QueueState::next_number() {
  static std::atomic<uint64_t> count = 0;
  return ++count;
}

std::shared_ptr<Command> QueueState::submit(const Operation& operation,
                                            std::shared_ptr<Function> function,
                                            std::span<const Event> after) {
  for (const Event& event : after) {
    if (event.state()) {
      event.state()->queue->device().check_own();
    }
  }
  auto command = std::make_shared_for_overwrite<Command>();
  command->queue = shared_from_this();
  command->function = std::move(function);
  command->kind = operation.kind;
  command->timed = operation.timed;
  if (device_.is_cpu() || !try_issue(operation, *command, after)) {
    hold(operation, command, after);
  }
  return command;
}

void QueueState::retire() {
  if (!device_.is_inherited()) {
    const std::scoped_lock lock(mutex_);
    is_retired_ = true;
    has_work_.notify_one();
  }
}

/// Adds the markers that the driver must wait for. False if it cannot do all the waiting.
bool QueueState::gather(std::span<const Event> after, Markers& waits) {
  for (const Event& event : after) {
    const Command* before = event.state().get();
    if (before == nullptr) {
      continue;
    }
    QueueState& other = *before->queue;
    if (!other.has_issued(before->serial) || before->failure) {
      return false;
    }
    if (!other.has_completed(before->serial) && &other != this) {
      if (&other.device_ != &device_) {
        return false;
      }
      const std::scoped_lock lock(other.mutex_);
      if (auto marker = before->marker ? before->marker : other.tail_past(before->serial).marker) {
        waits.push_back(std::move(marker));
        other.stream_->flush();
      }
    }
    if (other.fault_at(before->serial)) {
      return false;
    }
  }
  return true;
}

bool QueueState::try_issue(const Operation& operation, Command& command,
                           std::span<const Event> after) {
  Markers waits;
  if (!after.empty() && !gather(after, waits)) {
    return false;
  }
  try {
    const std::scoped_lock lock(mutex_);
    if (!held_.empty()) {
      return false;
    }
    issue(operation, command, waits, after);
    command.serial = last_.load(std::memory_order_relaxed) + 1;
    last_.store(command.serial, std::memory_order_release);
    issued_.store(command.serial, std::memory_order_release);
    return true;
  } catch (const ComputeError&) {
    // After a fault the driver refuses everything, and a dependant fails as its event.
    if (std::ranges::none_of(after, has_failed)) {
      throw;
    }
    return false;
  }
}

void QueueState::issue(const Operation& operation, Command& command, const Markers& waits,
                       std::span<const Event> after) {
  if (!device_.is_traced || device_.is_cpu()) [[likely]] {
    command.marker = stream_->issue(operation, waits);
    return;
  }
  const TracedIssue traced(command, after);
  command.marker = stream_->issue(operation, waits);
}

void QueueState::hold(const Operation& operation, const std::shared_ptr<Command>& command,
                      std::span<const Event> after) {
  auto held = std::make_shared<Held>(operation, command, after);
  std::unique_lock lock(mutex_);
  progressed_.wait(lock, [this] { return held_.size() < kMostHeld || is_inside_any(); });
  const bool is_alone = !has_worker_ && !start_worker();
  has_worker_ = true;
  if (device_.is_traced) {
    trace_held(held->operation, *command, number_, after);
  }
  command->serial = last_ + 1;
  held_.push_back(std::move(held));
  last_ = command->serial;
  has_work_.notify_one();
  if (is_alone) {
    lock.unlock();
    work(std::chrono::milliseconds(0));
  }
}

bool QueueState::start_worker() {
  try {
    std::thread([self = shared_from_this()] { self->work(kWorkerPatience); }).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void QueueState::work(std::chrono::milliseconds patience) {
  const ScopedFloatMode default_mode({});
  const QueueState* const outer = std::exchange(inside(), this);
  std::unique_lock lock(mutex_);
  const auto has_news = [this] { return !held_.empty() || is_retired_; };
  while (has_work_.wait_for(lock, patience, has_news) && !held_.empty()) {
    std::shared_ptr<Held> held = held_.front();
    lock.unlock();
    run(*held);
    lock.lock();
    const Command& command = *held->command;
    if (command.failure) {
      while (!unreported_.empty() && unreported_.back().second->is_reported) {
        unreported_.pop_back();
      }
      unreported_.emplace_back(command.serial, command.failure);
    }
    if (device_.is_cpu()) {
      completed_ = command.serial;
    }
    issued_ = command.serial;
    held_.pop_front();
    lock.unlock();
    progressed_.notify_all();
    held.reset();  // It may destroy a callable, whose destructor may launch.
    lock.lock();
  }
  has_worker_ = false;
  inside() = outer;
}

void QueueState::run(Held& held) {
  Command& command = *held.command;
  Markers waits;
  for (const Event& event : held.after) {
    if (const Command* before = event.state().get(); before != nullptr && !command.failure) {
      before->queue->await_issue(before->serial);
      command.failure = gather({&event, 1}, waits) ? nullptr : before->outcome();
    }
  }
  if (command.failure) {
    command.is_skipped = true;
    trace_skipped(held.operation, command, held.after);
    return;
  }
  const int64_t start_ns = kerntap_now_ns();
  try {
    issue(held.operation, command, waits, held.after);
  } catch (const std::exception& error) {
    command.failure = std::make_shared<Failure>();
    command.failure->message = command.subject() + ": " + error.what();
  }
  command.cpu_time = std::chrono::nanoseconds(kerntap_now_ns() - start_ns);
  trace_ran(command, start_ns);
}

}  // namespace kerntap::compute
