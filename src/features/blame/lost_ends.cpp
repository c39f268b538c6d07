#include "features/blame/lost_ends.hpp"

#include "read/file/lane_cursor.hpp"

namespace kerntap::tool {
namespace {

/// The recorder asks for about 200 bytes of room before it writes the end of a mark. A chunk that
/// has more than this left has refused none.
constexpr uint32_t kAmpleRoomBytes = 512;

/// When a file stops growing, each thread goes on until its own chunk is full. So a quiet thread
/// can be recorded to the very end, long after a busy one was cut off.
std::set<uint64_t> threads_with_full_chunks(const read::Process& process) {
  std::set<uint64_t> tids;
  read::Damage counted_elsewhere;
  for (const auto& [key, lane] : process.lanes()) {
    if (key.first != format::LaneKind::kIssues || lane.empty() ||
        lane.back().capacity - lane.back().committed_bytes > kAmpleRoomBytes) {
      continue;
    }
    const read::Lane last_chunk = {lane.back()};
    format::ThreadRecord owner;
    for (read::LaneCursor cursor(process.path(), last_chunk, counted_elsewhere); cursor.next();) {
      if (cursor.kind() == format::ThreadRecord::kKind) {
        cursor.decode(owner);
      }
    }
    tids.insert(owner.tid);
  }
  return tids;
}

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
    full_threads_ = threads_with_full_chunks(process);
  }
  for (const read::Note& note : process.catalog().notes()) {
    if (note.code == KERNTAP_NOTE_GAVE_WAY) {
      gave_way_.insert(note.backend);
    }
  }
}

}  // namespace kerntap::tool
