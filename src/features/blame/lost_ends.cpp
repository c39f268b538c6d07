#include "features/blame/lost_ends.hpp"

#include "read/file/progress.hpp"

namespace kerntap::tool {
namespace {

bool has_lost_launches_or_ends(const read::Process& process) {
  return process.counter(KERNTAP_COUNTER_LOST_LAUNCHES) > 0 ||
         process.counter(KERNTAP_COUNTER_LOST_OUTCOMES) > 0;
}

}  // namespace

bool has_stopped_recording(const read::Process& process) {
  return process.stop_errno() != 0 && has_lost_launches_or_ends(process);
}

LostEnds::LostEnds(const read::Process& process, uint64_t known_losses)
    : is_damaged_(process.cut_bytes() > 0 || process.damage().bytes > 0),
      // A loss that has passed, such as a lack of descriptors, casts no doubt on later launches.
      lacks_outcomes_(process.counter(KERNTAP_COUNTER_LOST_OUTCOMES) >
                      (process.stop_errno() != 0 ? 0 : known_losses)) {
  if (has_lost_launches_or_ends(process)) {
    full_threads_ = read::threads_with_full_chunks(process);
  }
  for (const read::Note& note : process.catalog().notes()) {
    if (note.code == KERNTAP_NOTE_GAVE_WAY) {
      gave_way_.insert(note.backend);
    }
  }
}

}  // namespace kerntap::tool
