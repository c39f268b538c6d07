#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "array/job_builder.hpp"
#include "array/launcher.hpp"
#include "array/planner.hpp"
#include "compute/device_state.hpp"

namespace kerntap::fusion {

/// The arrays' side of one device, which lasts as long. One thread at a time walks its graph.
class Context {
 public:
  static Context& of(compute::DeviceState& device);

  /// That of this thread's current device.
  static Context& current();
  static void set_current(Context& context);

  /// All there are, as a list.
  static Context* newest();
  [[nodiscard]] Context* older() const { return older_; }

  [[nodiscard]] compute::DeviceState& device() const { return device_; }

  /// Gives a new node its height, after it has evaluated the operands that have to be cut off.
  void admit(Node& node);

  /// Its true height.
  int measure(Node& node);

  void evaluate(std::span<Node* const> roots);
  std::vector<PlannedKernel> plan(std::span<Node* const> roots);

  // These evaluate a node that is no view.
  void read(Node& node, size_t offset_bytes, std::span<std::byte> target);
  std::shared_ptr<compute::BufferState> lend(Node& node);

 private:
  explicit Context(compute::DeviceState& device);

  std::unique_lock<std::mutex> lock();

  // These need the lock.
  void store(std::span<Node* const> roots, kerntap_cut cut);
  template <typename Run>
  void for_each_job(std::span<Node* const> roots, kerntap_cut cut, bool will_run, Run run);
  void cut_operands(Node& node, int limit, double pressure);
  int refresh_height(Node& node);
  void cut_off(Node& node, kerntap_cut cut);
  size_t bytes_held_for_trees(Node& node);

  compute::DeviceState& device_;
  Context* older_ = nullptr;
  std::mutex mutex_;
  Walk walk_;
  Planner planner_;
  JobBuilder builder_{walk_};
  Launcher launcher_;
};

}  // namespace kerntap::fusion
