// Captures one launch of an OpenCL kernel. The launch itself is always the program's own.
#pragma once

#include <memory>
#include <optional>

#include "probes/capture/chooser.hpp"
#include "probes/capture/launch_capture.hpp"
#include "taps/opencl/capture/object_memory.hpp"
#include "taps/opencl/launches/enqueue.hpp"
#include "taps/opencl/launches/geometry.hpp"

namespace kerntap::opencl {

class KernelCapture {
 public:
  /// Counts the launch that `enqueue` has written. If that is chosen, it waits for the work in
  /// front of the launch and saves all that the launch starts from. It returns null if the launch
  /// is not chosen or is refused.
  static std::unique_ptr<KernelCapture> begin(probes::Candidate& candidate, Enqueue& enqueue,
                                              cl_kernel kernel, const Geometry& geometry) noexcept;

  /// Takes the status of the driver's call, waits for the kernel, and saves its results.
  void finish(cl_int status) noexcept;

 private:
  KernelCapture(Enqueue& enqueue, capture::Start start)
      : enqueue_(enqueue), capture_(std::move(start)) {}

  void save_start(cl_kernel kernel, const Geometry& geometry);
  void wait_for_earlier_work();
  void add_code(cl_program program, cl_device_id device);
  capture::End wait_for(cl_event event);

  Enqueue& enqueue_;
  probes::LaunchCapture capture_;
  std::optional<ObjectMemory> memory_;
};

/// Counts a launch of a command buffer's kernel, and refuses it if it is chosen.
void refuse_if_chosen(probes::Candidate& candidate, uint64_t launch);

}  // namespace kerntap::opencl
