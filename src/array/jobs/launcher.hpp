// Launches jobs, and keeps their compiled kernels.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "array/target.hpp"
#include "kerntap/array/fusion.hpp"

namespace kerntap::fusion {

/// Finds or compiles the kernel for a job, launches it, and tells the trace why.
class Launcher {
 public:
  explicit Launcher(compute::DeviceState& device);

  [[nodiscard]] const Target& target() const { return *target_; }

  /// Stores the results, which may delete what the job points to.
  void launch(const Job& job, std::span<Node* const> results);

  [[nodiscard]] PlannedKernel describe(const Job& job, std::span<Node* const> results) const;

 private:
  struct CachedKernel {
    std::string name;
    std::string expression;
    double flops_of_element;
    std::unique_ptr<FusedKernel> kernel;
  };

  [[nodiscard]] std::string name_for(const Formula& formula) const;
  const CachedKernel& find(const Job& job);

  compute::DeviceState& device_;
  std::unique_ptr<Target> target_;
  std::unordered_map<std::string, CachedKernel> known_;
  /// The last kernel that was used, so that a loop needs no hash look-up.
  const std::pair<const std::string, CachedKernel>* latest_ = nullptr;
  std::string key_;
  std::vector<std::shared_ptr<compute::BufferState>> outputs_;
};

}  // namespace kerntap::fusion
