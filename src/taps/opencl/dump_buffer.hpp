#pragma once

#include <cstdint>

#include "kerntap/dump/wire.h"
#include "taps/opencl/dispatch.hpp"

namespace kerntap::opencl {

/// What a queue's kernels dump into, until none is in flight.
///
/// For a CPU device it lies in the trace, where a reader finds it after a crash or in a hang. For
/// any other it is device memory, and is read back.
class DumpBuffer {
 public:
  DumpBuffer(const Dispatch& next, cl_context context, cl_device_id device);
  DumpBuffer(const DumpBuffer&) = delete;
  DumpBuffer& operator=(const DumpBuffer&) = delete;
  ~DumpBuffer();

  /// If this is an error, the buffer cannot be used.
  [[nodiscard]] cl_int status() const { return status_; }
  [[nodiscard]] cl_mem control() const { return control_; }
  [[nodiscard]] cl_mem records() const { return records_; }

  /// Until it is collected, a launch's dumps count as lost if a reader could not find them.
  void count_launch();

  /// Copies the records into the trace. Call it once, when no kernel uses the buffer.
  void collect();

 private:
  bool read_back(cl_command_queue queue, cl_mem source, size_t bytes, void* destination) const;
  bool collect_from_device();

  const Dispatch& next_;
  cl_context context_;
  cl_device_id device_;
  kerntap_dump_control* on_host_ = nullptr;
  cl_int status_ = CL_SUCCESS;
  cl_mem control_ = nullptr;
  cl_mem records_ = nullptr;
  uint64_t unread_launches_ = 0;
};

}  // namespace kerntap::opencl
