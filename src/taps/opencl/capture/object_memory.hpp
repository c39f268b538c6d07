// Reads OpenCL's buffers, images and shared virtual memory for a capture.
#pragma once

#include <memory>
#include <vector>

#include "probes/capture/launch_capture.hpp"
#include "taps/opencl/entry/dispatch.hpp"

namespace kerntap::opencl {

/// Throws probes::Refused if a call that a capture needs has failed.
void require_success(const char* function, cl_int status);

/// It reads through a queue of its own. Its functions throw probes::Refused.
class ObjectMemory final : public probes::CapturedMemory {
 public:
  /// The object that holds a region, and where in that object the region begins.
  struct Source {
    cl_mem object;
    uint64_t offset = 0;
    capture::Image image;  ///< Only for a region that is an image.
  };

  /// `sources` are those of the first regions. The regions after them are shared virtual memory.
  ObjectMemory(const Dispatch& next, cl_context context, cl_device_id device,
               std::vector<Source> sources);

  /// Call it before the regions are read, each time that they may have changed. An image, or a
  /// buffer that the host may not read, is then copied to a buffer that it may.
  void refresh(const std::vector<capture::Region>& regions);

  void read(size_t index, const capture::Region& region, uint64_t offset,
            std::span<char> out) override;

 private:
  using Buffer = std::unique_ptr<_cl_mem, decltype(Dispatch::clReleaseMemObject)>;
  using CopyFunction = cl_int(CL_API_CALL*)(cl_command_queue, cl_bool, void*, const void*, size_t,
                                            cl_uint, const cl_event*, cl_event*);

  const Dispatch& next_;
  cl_context context_;
  std::vector<Source> sources_;
  std::vector<Buffer> copies_;  ///< For each source, its copy or null.
  CopyFunction copy_unified_;   ///< Intel's function for unified shared memory, or null.
  std::unique_ptr<_cl_command_queue, decltype(Dispatch::clReleaseCommandQueue)> queue_;
};

}  // namespace kerntap::opencl
