#include "probes/dumps/records.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "probes/dumps/dumps.hpp"

namespace kerntap::probes {

kerntap_dump_control new_control(const Device& device) {
  const uint64_t most = device.largest_allocation_bytes() / KERNTAP_DUMP_UNIT;
  return {.epoch = kerntap_recorder_new_dump_epoch(),
          .capacity =
              static_cast<uint32_t>(std::min<uint64_t>(kerntap_recorder_dump_capacity(), most))};
}

void note_missing_dumps(kerntap_backend backend, const std::string& cause) {
  static std::atomic<size_t> last = 0;
  if (const size_t hash = std::hash<std::string>()(cause); last.exchange(hash) != hash) {
    kerntap_recorder_note(backend, KERNTAP_NOTE_NO_DUMPS, cause.c_str());
  }
}

void note_refusal(const Stream& stream, const Refusal& refusal) {
  if (!refusal.stops_program_too) {
    note_missing_dumps(stream.backend, refusal.cause);
  }
}

void RecordCopier::copy(kerntap_dump_control& control, const void* records, uint32_t units,
                        bool past_gaps) {
  position_ = kerntap_recorder_dumps(records, units, control.epoch, position_, past_gaps ? 1 : 0);
  if (const uint64_t lost = std::atomic_ref(control.lost).load(); lost > counted_loss_) {
    kerntap_recorder_count(KERNTAP_COUNTER_DUMPS_PAST_BUFFER,
                           lost - std::exchange(counted_loss_, lost));
  }
}

}  // namespace kerntap::probes
