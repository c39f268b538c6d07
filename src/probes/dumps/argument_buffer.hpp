// A dump buffer for kernels that take it as arguments, as on OpenCL.
//
// On a CPU device it lies in the trace, where a reader finds it after a crash or during a hang. On
// any other it is device memory, which is read back once its kernels have ended.
#pragma once

#include <cstdint>
#include <memory>

#include "probes/dumps/records.hpp"

namespace kerntap::probes {

class ArgumentBuffer {
 public:
  explicit ArgumentBuffer(std::shared_ptr<Device> device);
  ArgumentBuffer(const ArgumentBuffer&) = delete;
  ArgumentBuffer& operator=(const ArgumentBuffer&) = delete;
  ~ArgumentBuffer();

  /// If the device refused its memory, the buffer cannot be used.
  [[nodiscard]] const Result& refusal() const { return refusal_; }
  [[nodiscard]] Memory control() const { return control_; }
  [[nodiscard]] Memory records() const { return records_; }

  /// Until it is collected, a launch's dumps count as lost if a reader could not find them.
  void count_launch();

  /// Copies the records into the trace. Call it once, when no kernel uses the buffer.
  void collect();

 private:
  bool collect_from_device();

  std::shared_ptr<Device> device_;
  kerntap_dump_control* on_host_ = nullptr;
  Result refusal_;
  Memory control_ = 0;
  Memory records_ = 0;
  uint64_t unread_launches_ = 0;
};

}  // namespace kerntap::probes
