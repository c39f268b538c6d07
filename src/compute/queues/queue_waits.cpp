// How a queue learns what has completed, and what has failed.
#include <fmt/core.h>

#include <algorithm>

#include "compute/queues/queue_state.hpp"

namespace kerntap::compute {

const QueueState*& QueueState::inside() {
  static thread_local const QueueState* queue = nullptr;
  return queue;
}

void QueueState::check_may_wait(uint64_t serial) const {
  device_.check_own();
  if (inside() == this && !has_completed(serial)) {
    throw ComputeError("a kernel cannot wait for its own queue");
  }
}

QueueState::Tail QueueState::tail_past(uint64_t serial) {
  if (tail_.serial < serial) {
    const uint64_t issued = issued_.load(std::memory_order_acquire);
    try {
      tail_ = {stream_->mark(), issued};
    } catch (const ComputeError& error) {
      note_reached(issued, error.what());
      return {};
    }
  }
  return tail_;
}

void QueueState::note_reached(uint64_t serial, const std::string& fault) {
  const uint64_t known = completed_.load(std::memory_order_relaxed);
  if (serial <= known) {
    return;
  }
  if (!fault.empty()) {
    fault_ = std::make_shared<Failure>();
    fault_->message = fmt::format("{} faulted with {}; `kerntap run --pinpoint` names the launch",
                                  device_.info.id, fault);
    unreported_.emplace_back(known + 1, fault_);
    faulted_from_ = std::min(faulted_from_.load(), known + 1);
    faulted_to_ = serial;
  }
  completed_.store(serial, std::memory_order_release);
}

std::shared_ptr<Failure> QueueState::fault_at(uint64_t serial) {
  if (serial < faulted_from_) {
    return nullptr;
  }
  const std::scoped_lock lock(mutex_);
  return serial <= faulted_to_ ? fault_ : nullptr;
}

bool QueueState::is_settled(uint64_t serial) {
  if (!has_completed(serial)) {
    return false;
  }
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return lock && unreported_.empty();
}

bool QueueState::poll(uint64_t serial, const std::shared_ptr<Marker>& own) {
  if (!has_issued(serial) || has_completed(serial)) {
    return has_completed(serial);
  }
  // A driver can keep a thread in a launch or a copy, with the lock.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  const Tail point = own || !lock ? Tail{own, serial} : tail_past(serial);
  if (lock && point.marker) {
    if (const std::optional<std::string> fault = point.marker->poll()) {
      note_reached(point.serial, *fault);
    } else {
      stream_->flush();
    }
  }
  return has_completed(serial);
}

void QueueState::await_issue(uint64_t serial) {
  if (!has_issued(serial)) {
    std::unique_lock lock(mutex_);
    progressed_.wait(lock, [this, serial] { return has_issued(serial); });
  }
}

void QueueState::await(uint64_t serial, const std::shared_ptr<Marker>& own) {
  await_issue(serial);
  if (has_completed(serial)) {
    return;
  }
  std::unique_lock lock(mutex_);
  const Tail point = own ? Tail{own, serial} : tail_past(serial);
  if (point.marker) {
    lock.unlock();
    const std::string fault = point.marker->wait();
    lock.lock();
    note_reached(point.serial, fault);
  }
}

void QueueState::finish(uint64_t serial) {
  check_may_wait(serial);
  await(serial);
  const std::scoped_lock lock(mutex_);
  constexpr size_t kMostTold = 4;
  std::string message;
  size_t count = 0;
  std::erase_if(unreported_, [&](const auto& entry) {
    if (entry.first <= serial && !entry.second->is_reported.exchange(true) &&
        ++count <= kMostTold) {
      message += (count > 1 ? "\nalso " : "") + entry.second->message;
    }
    return entry.first <= serial;
  });
  if (count > kMostTold) {
    message += fmt::format("\nand {} more failed", count - kMostTold);
  }
  if (count > 0) {
    throw ComputeError(message);
  }
}

}  // namespace kerntap::compute
