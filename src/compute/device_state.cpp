#include "compute/device_state.hpp"

#include <cstdlib>
#include <utility>

#include "compute/queues/queue_state.hpp"

namespace kerntap::compute {

DeviceState::DeviceState(DeviceInfo found, std::unique_ptr<Driver> opened)
    : info(std::move(found)),
      driver(std::move(opened)),
      allocator(*this),
      programs(*this),
      own_queue_(new_queue({})),
      copy_queue_(new_queue({.timed = false})) {}

std::shared_ptr<QueueState> DeviceState::new_queue(QueueOptions options) {
  check_own();
  auto queue = std::make_shared<QueueState>(*this, options);
  const std::scoped_lock lock(mutex_);
  if (queues_.size() == queues_.capacity()) {
    std::erase_if(queues_, [](const auto& known) { return known.expired(); });
  }
  queues_.push_back(queue);
  return queue;
}

QueueState& DeviceState::choose(const Queue& queue) const {
  check_own();
  QueueState& chosen = queue.state() ? *queue.state() : *own_queue_;
  if (&chosen.device() != this) {
    throw ComputeError("its queue belongs to " + chosen.device().info.id);
  }
  return chosen;
}

void DeviceState::drain() {
  std::unique_lock lock(mutex_);
  const std::vector<std::weak_ptr<QueueState>> all = queues_;
  lock.unlock();
  for (const std::weak_ptr<QueueState>& known : all) {
    if (const std::shared_ptr<QueueState> queue = known.lock()) {
      queue->await(queue->last());
    }
  }
}

}  // namespace kerntap::compute
