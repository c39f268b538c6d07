// What the tap knows about each of the program's kernel objects.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "probes/capture/chooser.hpp"
#include "record/recorder.h"
#include "taps/opencl/code/arguments.hpp"
#include "taps/opencl/code/programs.hpp"
#include "taps/opencl/launches/enqueue.hpp"

namespace kerntap::opencl {

/// A kernel object and the arguments that the program has set on it.
class Kernel {
 public:
  /// Null if the tap did not see `handle` being created.
  static Kernel* of(cl_kernel handle);

  /// Makes this a new kernel with no arguments set.
  void reset(const Dispatch& next, cl_kernel handle, size_t argument_count, CodeByDevice code);

  void copy_arguments_from(Kernel& original);
  void set_argument(size_t index, kerntap_arg_form form, size_t size, const void* bytes);

  /// Call it when a function that the tap does not know has changed the kernel.
  void mark_arguments_unreadable();

  /// What a launch on some device would record now.
  struct State {
    uint32_t id;
    std::optional<cl_ulong> local_memory_bytes;
    Arguments arguments;
    probes::Candidate* candidate;  ///< Null unless the kernel may be captured.
  };

  State state_on(cl_device_id device);

  /// Writes a launch with the current arguments, adding the kernel's own facts. It returns the
  /// kernel's candidate for a capture, or null.
  probes::Candidate* write_launch(Enqueue& enqueue, taps::FactList& facts);

 private:
  [[nodiscard]] std::span<const Parameter> declared_parameters(cl_device_id device) const;
  [[nodiscard]] bool is_buffer(size_t index) const;
  void prepare_for(cl_device_id device);
  void define_for(cl_device_id device);

  const Dispatch* next_ = nullptr;
  cl_kernel handle_ = nullptr;
  std::pair<std::string, size_t> name_and_count_;  ///< The count is that of its parameters.
  CodeByDevice code_;
  std::mutex mutex_;
  Arguments arguments_;
  /// The device of the last launch. The next three members hold for that device.
  cl_device_id device_ = nullptr;
  uint32_t id_ = 0;
  probes::Candidate* candidate_ = nullptr;
  std::optional<cl_ulong> local_memory_bytes_;
};

}  // namespace kerntap::opencl
