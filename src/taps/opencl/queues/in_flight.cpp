#include "taps/opencl/queues/in_flight.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "record/recorder.h"
#include "taps/common/survive.hpp"
#include "taps/opencl/queues/faults.hpp"

namespace kerntap::opencl {

namespace {

constexpr size_t kCommandsPerBlock = 64;

/// Shared by the callback and any thread that is settling it. It has a cache line to itself.
struct alignas(64) Command {
  enum class State : uint8_t { kOpen, kWriting, kWritten };

  Device* device = nullptr;
  cl_event event = nullptr;
  uint64_t launch = 0;
  int64_t host_ns = 0;
  InFlight::Replay replay;  ///< The thread that writes the outcome takes it.
  bool is_marker = false;
  std::atomic<int> event_users = 0;  ///< The last one releases the event.
  std::atomic<State> state = State::kOpen;
  std::atomic<bool> called_back = false;  ///< After this, the driver holds no pointer to it.
};

}  // namespace

/// Commands come in blocks. One allocation each would lie among the driver's own, which its threads
/// free, and slow its allocator.
struct CommandBlock {
  std::array<Command, kCommandsPerBlock> commands;
  uint64_t number = 0;
  std::atomic<size_t> used = 0;
  /// This many commands from the front have their outcomes written.
  std::atomic<size_t> known_written = 0;

  [[nodiscard]] std::span<Command> in_use() { return std::span(commands).first(used); }
};

namespace {

bool is_written(const Command& command) {
  return command.state.load(std::memory_order_acquire) == Command::State::kWritten;
}

bool has_called_back(const Command& command) {
  return command.called_back.load(std::memory_order_acquire);
}

/// Keeps a block that the driver may yet call back into. Returns whether it did.
bool keep_if_expected(const std::shared_ptr<CommandBlock>& block) {
  struct Kept {
    std::mutex mutex;
    std::vector<std::shared_ptr<CommandBlock>> blocks;
  };
  if (std::ranges::all_of(block->in_use(), has_called_back)) {
    return false;
  }
  auto& kept = taps::immortal<Kept>();
  const std::scoped_lock lock(kept.mutex);
  // Most of the callbacks were only late, and their blocks are freed here.
  if (std::has_single_bit(kept.blocks.size())) {
    std::erase_if(kept.blocks, [](const auto& old) {
      return std::ranges::all_of(old->in_use(), has_called_back);
    });
  }
  kept.blocks.push_back(block);
  return true;
}

bool start_using_event(Command& command) {
  int users = command.event_users.load();
  while (users > 0 && !command.event_users.compare_exchange_weak(users, users + 1)) {
  }
  return users > 0;
}

void stop_using_event(Command& command) {
  if (command.event_users.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    command.device->next().clReleaseEvent(command.event);
  }
}

cl_int execution_status(const Command& command) {
  cl_int status = CL_QUEUED;
  command.device->next().clGetEventInfo(command.event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                        sizeof status, &status, nullptr);
  return status;
}

/// The event's times are those of the whole replay, or on PoCL of a marker behind it.
void write_replay_outcomes(const std::vector<uint64_t>& launches, const kerntap_outcome& whole) {
  for (const uint64_t launch : launches) {
    const kerntap_outcome untimed{.launch = launch,
                                  .error = whole.error,
                                  .facts = whole.facts,
                                  .fact_count = whole.fact_count};
    kerntap_recorder_outcome(&untimed);
  }
  if (whole.end_ns != 0) {
    kerntap_recorder_finished(whole.launch);
  }
}

void write_outcome(Command& command, cl_int status) {
  const auto time = [&command](cl_profiling_info which) {
    return static_cast<int64_t>(
        query<cl_ulong>(command.device->next().clGetEventProfilingInfo, command.event, which));
  };
  kerntap_outcome outcome{.launch = command.launch};
  if (status == CL_COMPLETE) {
    outcome.end_ns = time(CL_PROFILING_COMMAND_END);
  }
  if (outcome.end_ns != 0) {
    outcome.start_ns = time(CL_PROFILING_COMMAND_START);
    outcome.submitted_ns = time(CL_PROFILING_COMMAND_SUBMIT);
    outcome.queued_ns = time(CL_PROFILING_COMMAND_QUEUED);
  } else if (status == CL_COMPLETE && expects_failure()) {
    status = execution_status(command);  // PoCL calls back with CL_COMPLETE even after a failure.
  }
  const std::string error = status < 0 ? failure_name(status) : std::string();
  outcome.error = status < 0 ? error.c_str() : nullptr;
  const kerntap_fact on_device{.key = KERNTAP_FACT_FAILED_ON_DEVICE, .value = 1};
  if (status < 0 && note_failed_command(status)) {
    outcome.facts = &on_device;
    outcome.fact_count = 1;
  }

  // No driver call comes between the claim and the write, so other threads can wait that out.
  auto open = Command::State::kOpen;
  if (command.state.compare_exchange_strong(open, Command::State::kWriting)) {
    if (const InFlight::Replay replay = std::move(command.replay)) {
      write_replay_outcomes(*replay, outcome);
    } else if (command.is_marker && outcome.end_ns != 0) {
      kerntap_recorder_finished(command.launch);
    } else {
      if (outcome.queued_ns != 0) {
        command.device->observe_clock(outcome.queued_ns, command.host_ns);
      }
      kerntap_recorder_outcome(&outcome);
    }
    command.state.store(Command::State::kWritten, std::memory_order_release);
    stop_using_event(command);
  }
}

void CL_CALLBACK on_ended(cl_event /*event*/, cl_int status, void* context) {
  auto* command = static_cast<Command*>(context);
  if (command->state.load(std::memory_order_acquire) == Command::State::kOpen) {
    taps::or_count(KERNTAP_COUNTER_LOST_OUTCOMES, [&] { write_outcome(*command, status); });
  }
  command->called_back.store(true, std::memory_order_release);
}

/// Returns whether the command has ended, in which case its outcome is in the file.
bool settle_one(Command& command) {
  if (start_using_event(command)) {
    const cl_int status = execution_status(command);
    if (status <= CL_COMPLETE) {
      write_outcome(command, status);
    }
    stop_using_event(command);
  }
  while (command.state == Command::State::kWriting) {
    std::this_thread::yield();
  }
  return command.state == Command::State::kWritten;
}

/// Returns whether all its commands have ended.
bool settle_block(CommandBlock& block, InFlight::Reach reach) {
  bool all_ended = true;
  for (size_t index = block.known_written; index < block.used; ++index) {
    Command& command = block.commands[index];
    all_ended = (is_written(command) || settle_one(command)) && all_ended;
    if (all_ended) {
      block.known_written.store(index + 1, std::memory_order_relaxed);
    } else if (reach == InFlight::Reach::kToFirstUnfinished) {
      break;
    }
  }
  return all_ended;
}

}  // namespace

InFlight::Ticket InFlight::watch(Device& device, cl_event event, uint64_t launch, int64_t host_ns,
                                 Replay replay, bool is_marker) {
  std::unique_lock lock(mutex_);
  if (blocks_.empty() || blocks_.back()->used == blocks_.back()->commands.size()) {
    add_block();
  }
  CommandBlock& block = *blocks_.back();
  const size_t index = block.used.load(std::memory_order_relaxed);
  auto* command = new (&block.commands[index]) Command{.device = &device,
                                                       .event = event,
                                                       .launch = launch,
                                                       .host_ns = host_ns,
                                                       .replay = std::move(replay),
                                                       .is_marker = is_marker,
                                                       .event_users = 1};
  block.used.store(index + 1, std::memory_order_release);
  const Ticket ticket = (block.number * kCommandsPerBlock) + index;
  lock.unlock();
  __builtin_prefetch(command + 1, 1);
  if (device.next().clSetEventCallback(event, CL_COMPLETE, on_ended, command) != CL_SUCCESS) {
    command->called_back = true;
  }
  return ticket;
}

void InFlight::settle(Ticket ticket) {
  const uint64_t number = ticket / kCommandsPerBlock;
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::lower_bound(blocks_, number, {}, &CommandBlock::number);
  if (found != blocks_.end() && (*found)->number == number) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it outlasts the lock.
    const std::shared_ptr<CommandBlock> block = *found;
    lock.unlock();
    settle_one(block->commands[ticket % kCommandsPerBlock]);
  }
}

void InFlight::add_block() {
  // On an out-of-order queue any block can be the one that lingers, so now and then look at all.
  const auto retire = [this](const std::shared_ptr<CommandBlock>& block) {
    if (!std::ranges::all_of(block->commands | std::views::reverse, is_written)) {
      return false;
    }
    if (!keep_if_expected(block) && block.use_count() == 1) {
      spare_ = block;
    }
    return true;
  };
  if (blocks_.size() >= tidy_at_) {
    std::erase_if(blocks_, retire);
    tidy_at_ = (2 * blocks_.size()) + 2;
  }
  std::shared_ptr<CommandBlock> block =
      spare_ ? std::move(spare_) : std::make_shared<CommandBlock>();
  block->number = ++block_count_;
  block->used = 0;
  block->known_written = 0;
  blocks_.push_back(std::move(block));
}

bool InFlight::settle(Reach reach) {
  bool all_ended = true;
  // The driver is asked outside the lock, since its callbacks may enqueue.
  for (uint64_t number = 0;;) {
    std::unique_lock lock(mutex_);
    while (blocks_.size() > 1 &&
           blocks_.front()->known_written == blocks_.front()->commands.size()) {
      keep_if_expected(blocks_.front());
      blocks_.pop_front();
    }
    const auto next = std::ranges::upper_bound(blocks_, number, {}, &CommandBlock::number);
    if (next == blocks_.end()) {
      return all_ended;
    }
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it outlasts the lock.
    const std::shared_ptr<CommandBlock> block = *next;
    lock.unlock();
    all_ended = settle_block(*block, reach) && all_ended;
    if (!all_ended && reach == Reach::kToFirstUnfinished) {
      return false;
    }
    number = block->number;
  }
}

}  // namespace kerntap::opencl
