#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "kerntap/dump/wire.h"
#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

/// The host memory into which one context's kernels dump. One thread uses it at a time.
///
/// A kernel cannot be told its launch. So around each launch, its stream writes a ticket into a
/// slot here, and a record lists the tickets that were running. The slots also show when none is in
/// flight, and the buffer can start over.
class DumpBuffer {
 public:
  /// Null, with the failed call in `function` and its result in `status`, if the driver refuses.
  static std::unique_ptr<DumpBuffer> create(const char*& function, CUresult& status);

  DumpBuffer(const DumpBuffer&) = delete;
  DumpBuffer& operator=(const DumpBuffer&) = delete;
  ~DumpBuffer();

  /// As kernels know it.
  [[nodiscard]] CUdeviceptr address() const { return address_; }

  /// Gives a ticket a slot until `close_slot`, and returns the slot's address. With none free it
  /// returns 0, and the buffer never starts over again.
  CUdeviceptr open_slot(uint32_t stream, uint32_t ticket);

  /// Call when the write that ends the ticket is in its stream, or if the one that starts it is
  /// not.
  void close_slot(uint32_t ticket, bool started);

  /// Copies new records into the trace. `is_last` says that unfinished ones will stay so.
  void collect(bool is_last);

 private:
  struct Slot {
    uint32_t stream = 0;
    uint32_t ticket = 0;
    uint32_t earlier_ticket = 0;
    bool open = false;
  };

  DumpBuffer(void* memory, size_t bytes)
      : control_(*static_cast<kerntap_dump_control*>(memory)), bytes_(bytes) {}

  [[nodiscard]] bool is_idle(size_t slot) const;

  kerntap_dump_control& control_;
  size_t bytes_;
  CUdeviceptr address_ = 0;
  std::array<Slot, KERNTAP_DUMP_SLOTS> slots_;
  uint32_t collected_ = 0;
  uint64_t counted_loss_ = 0;
};

}  // namespace kerntap::cuda
