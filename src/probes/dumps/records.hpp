// What both kinds of dump buffer share: their layout in host memory, and the way in which their
// records reach the trace. kerntap/dump/wire.h defines the bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kerntap/dump/wire.h"
#include "probes/device.hpp"

namespace kerntap::probes {

constexpr size_t bytes_of_units(uint32_t units) {
  return size_t{units} * KERNTAP_DUMP_UNIT;
}

/// The size of a buffer whose control block and records lie in one piece of memory.
constexpr size_t whole_buffer_bytes(uint32_t capacity) {
  return KERNTAP_DUMP_RECORDS_OFFSET + bytes_of_units(capacity);
}

/// The records of such a buffer.
inline char* records_behind(kerntap_dump_control& control) {
  return reinterpret_cast<char*>(&control) + KERNTAP_DUMP_RECORDS_OFFSET;
}

/// The control block of an empty buffer, with the capacity that the user chose if the device can
/// allocate that much.
kerntap_dump_control new_control(const Device& device);

/// Notes the gap, unless the program's own launch is going to fail too.
void note_refusal(const Stream& stream, const Refusal& refusal);

/// Copies a buffer's records into the trace, and counts those that found no room. Each call goes on
/// from where the last one stopped.
class RecordCopier {
 public:
  /// It looks at the first `units` of `records`. With `past_gaps` it goes on past records that are
  /// not whole, which is right once no kernel will finish them.
  void copy(kerntap_dump_control& control, const void* records, uint32_t units, bool past_gaps);

  [[nodiscard]] bool has_seen_any() const { return position_ > 0 || counted_loss_ > 0; }

 private:
  uint32_t position_ = 0;
  uint64_t counted_loss_ = 0;
};

}  // namespace kerntap::probes
