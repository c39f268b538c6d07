// A dump buffer for kernels that cannot be told which launch they are, as on CUDA.
//
// It is host memory, so its records outlast a fault. Before each launch, the stream writes a
// number, the ticket, into a slot of the buffer, and after the launch it marks that ticket as
// ended. A kernel copies the running tickets into each record, and the trace says which launch each
// ticket stood for. The slots also show when no launch is in flight, so that the buffer can start
// over.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "probes/dumps/records.hpp"

namespace kerntap::probes {

/// All the kernels of one context share it. One thread uses it at a time.
class TicketBuffer {
 public:
  /// Makes one in the stream's context. If it cannot, it notes why and returns null.
  static std::unique_ptr<TicketBuffer> create(const Stream& stream);

  TicketBuffer(const TicketBuffer&) = delete;
  TicketBuffer& operator=(const TicketBuffer&) = delete;
  ~TicketBuffer();

  /// Its address on the device.
  [[nodiscard]] Memory address() const { return address_; }

  /// Gives a ticket a slot until `close_slot`, and returns the slot's address. With none free it
  /// returns 0, and the buffer never starts over again.
  Memory open_slot(uint64_t stream, uint32_t ticket);

  /// Call this once the write that ends the ticket is in its stream. If the write that starts it
  /// was refused, call this with `started` false.
  void close_slot(uint32_t ticket, bool started);

  /// Copies new records into the trace. `is_last` says that unfinished ones will stay so.
  void collect(bool is_last);

 private:
  struct Slot {
    uint64_t stream = 0;
    uint32_t ticket = 0;
    uint32_t earlier_ticket = 0;
    bool open = false;
  };

  TicketBuffer(void* memory, size_t bytes)
      : control_(*static_cast<kerntap_dump_control*>(memory)), bytes_(bytes) {}

  [[nodiscard]] bool is_idle(size_t slot) const;

  kerntap_dump_control& control_;
  size_t bytes_;
  Memory address_ = 0;
  std::array<Slot, KERNTAP_DUMP_SLOTS> slots_;
  RecordCopier copier_;
};

}  // namespace kerntap::probes
