// What a back end does for fused arrays.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "array/jobs/job.hpp"
#include "compute/operation.hpp"
#include "kerntap/compute/kernel.hpp"

namespace kerntap::fusion {

using compute::divide_up;

using Outputs = std::span<const std::shared_ptr<compute::BufferState>>;

/// A compiled formula.
class FusedKernel {
 public:
  virtual ~FusedKernel() = default;

  /// On the device's own queue.
  virtual void launch(const Job& job, Outputs outputs, std::vector<Event> after) = 0;
};

class Target {
 public:
  virtual ~Target() = default;

  /// Into how many parts a reduction is split.
  [[nodiscard]] virtual int64_t parts_for(const Job& job) const = 0;

  /// Adds what decides the source, beside the formula.
  virtual void append_key(const Job& /*job*/, std::string& /*key*/) const {}

  [[nodiscard]] virtual std::string source(const Job& job, const std::string& name) const = 0;
  virtual std::unique_ptr<FusedKernel> compile(const Job& job, const std::string& name) = 0;
};

std::unique_ptr<Target> make_cpu_target(compute::DeviceState& device);

/// For CUDA and OpenCL.
std::unique_ptr<Target> make_gpu_target(compute::DeviceState& device);

/// A launch's arguments begin with these: its outputs, its arrays, and the parts of its scalars.
void add_data_arguments(const Job& job, Outputs outputs, std::vector<compute::Argument>& arguments);

/// Points at `value`, which is of a type that is stored as itself.
compute::Argument value_argument(DType type, const void* value);

/// How many tiles cover a layout, with their rows along the axis `across`.
inline int64_t count_tiles(const Layout& layout, size_t across, int64_t rows, int64_t columns) {
  return layout.count / layout.sizes[across] / layout.row_length() *
         divide_up(layout.sizes[across], rows) * divide_up(layout.row_length(), columns);
}

}  // namespace kerntap::fusion
