// The state that the arrays keep for each device, and the lock that guards its graph.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "array/cuts/heavy_trees.hpp"
#include "array/cuts/planner.hpp"
#include "array/jobs/job_builder.hpp"
#include "array/jobs/launcher.hpp"
#include "compute/device_state.hpp"

namespace kerntap::fusion {

/// What the arrays keep for one device. It lasts as long as the device. Only one thread at a time
/// walks its graph.
class Context final : public compute::Reclaimer {
 public:
  static Context& of(compute::DeviceState& device);

  /// The context of this thread's current device.
  static Context& current();
  static void set_current(Context& context);

  /// All contexts, as a list.
  static Context* newest();
  [[nodiscard]] Context* older() const { return older_; }

  [[nodiscard]] compute::DeviceState& device() const { return device_; }
  [[nodiscard]] HeavyTrees& heavy_trees() { return heavy_trees_; }

  std::unique_lock<std::mutex> lock();

  /// Gives a new node its height, after it has evaluated the operands that have to be cut off.
  void admit(Node& node);

  /// Measures a node's true height.
  int measure(Node& node);

  void evaluate(std::span<Node* const> roots);
  std::vector<PlannedKernel> plan(std::span<Node* const> roots);

  // These evaluate a node that is no view.
  void read(Node& node, size_t offset_bytes, std::span<std::byte> target);
  std::shared_ptr<compute::BufferState> lend(Node& node);

  [[nodiscard]] bool may_reclaim() const override { return !heavy_trees_.is_empty(); }

  /// Stores the lazy arrays whose trees hold more memory than their values would take.
  void reclaim() override;

 private:
  /// A node to store, after the parts of its tree that other trees share.
  struct Cut {
    std::vector<Node*> nodes;
    std::vector<Array> kept;  ///< Another thread may drop the other trees meanwhile.
  };

  /// The buffers that only lazy trees still need.
  struct HeldBytes {
    size_t all = 0;
    size_t own_share = 0;  ///< Here a buffer is divided evenly among the operations that use it.
  };

  explicit Context(compute::DeviceState& device);

  // These need the lock. `store` is `launch`, with cuts of other trees if memory is short.
  void store(std::span<Node* const> roots, kerntap_cut cut);
  void launch(std::span<Node* const> roots, kerntap_cut cut);
  template <typename Run>
  void for_each_job(std::span<Node* const> roots, kerntap_cut cut, bool will_run, Run run);
  int refresh_height(Node& node);
  Cut with_shared_parts(Node& node);
  HeldBytes bytes_held_by(Node& node);
  void cut_operand_for_memory(Node& node);
  void cut_heavy_trees();

  compute::DeviceState& device_;
  Context* older_ = nullptr;
  std::mutex mutex_;
  HeavyTrees heavy_trees_;
  Walk walk_;
  Planner planner_;
  JobBuilder builder_{walk_};
  Launcher launcher_;
};

}  // namespace kerntap::fusion
