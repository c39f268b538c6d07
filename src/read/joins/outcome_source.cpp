#include "read/joins/outcome_source.hpp"

#include <algorithm>

namespace kerntap::read {
namespace {

using Record = format::OutcomeRecord;

void set_times(Launch& launch, const Outcome& outcome) {
  launch.duration_ns = outcome.duration_ns;
  if (launch.device != nullptr) {
    launch.start_ns = launch.device->clock->to_host_ns(outcome.device_start_ns);
  }
  if (launch.start_ns && (outcome.flags & Record::kQueueTimed) != 0) {
    // The clocks line up only to a microsecond or so, and the order of these is certain.
    const int64_t submitted_ns =
        format::wrapping_sub(*launch.start_ns, outcome.submitted_to_start_ns);
    const int64_t queued_ns = format::wrapping_sub(submitted_ns, outcome.queued_to_submitted_ns);
    launch.start_ns = std::max(*launch.start_ns, launch.recorded_ns);
    launch.queued_ns = std::clamp(queued_ns, launch.recorded_ns, *launch.start_ns);
    launch.submitted_ns = std::clamp(submitted_ns, *launch.queued_ns, *launch.start_ns);
  }
}

}  // namespace

void set_outcome(Launch& launch, const Outcome* outcome) {
  launch.device = launch.description->device;
  launch.queued_ns = launch.submitted_ns = launch.start_ns = launch.duration_ns = std::nullopt;
  launch.error.clear();
  launch.outcome_facts.clear();
  if (outcome == nullptr) {
    launch.status = launch.description->is_untimed ? Status::kUntimed : Status::kUnknown;
    return;
  }
  launch.status = Status::kDone;
  if ((outcome->flags & Record::kFailed) != 0) {
    launch.status = Status::kFailed;
    launch.error = outcome->error;
  }
  if (!outcome->facts.empty()) {
    launch.outcome_facts = outcome->facts;
    if (const Device* device =
            launch.process->catalog().device(outcome->facts.find(KERNTAP_FACT_DEVICE))) {
      launch.device = device;
    }
  }
  if ((outcome->flags & Record::kTimed) != 0 && outcome->duration_ns >= 0) {
    set_times(launch, *outcome);
  }
}

bool OutcomeSource::advance() {
  while (cursor_.next()) {
    if (wanted_ != nullptr && cursor_.chunk() != checked_chunk_ && skips_chunks()) {
      continue;
    }
    if (decode() && (wanted_ == nullptr || wanted_->contains(outcome_.launch - first_id_))) {
      return true;
    }
  }
  return false;
}

/// Moves past the chunks, from the current one on, that hold no wanted outcome.
bool OutcomeSource::skips_chunks() {
  const Lane& lane = cursor_.lane();
  for (checked_chunk_ = cursor_.chunk(); checked_chunk_ < lane.size(); ++checked_chunk_) {
    const format::ChunkSummary* summary = lane[checked_chunk_].final_summary();
    if (summary == nullptr || wanted_->overlaps(summary->lowest_id, summary->highest_id)) {
      break;
    }
  }
  if (checked_chunk_ == cursor_.chunk()) {
    return false;
  }
  cursor_.seek(checked_chunk_);
  return true;
}

bool OutcomeSource::decode() {
  Record record;
  if (format::ShortOutcomeRecord brief; cursor_.kind() == format::RecordKind::kShortOutcome) {
    if (!cursor_.decode(brief)) {
      return false;
    }
    record = {.id_delta = format::wrapping_add(brief.id_gap, 1),
              .flags = Record::kTimed,
              .duration_ns = static_cast<int64_t>(brief.duration_ns)};
    outcome_.device_start_ns = cursor_.time_after(brief.start_delta);
    cursor_.time_after(record.duration_ns);
  } else if (cursor_.kind() == Record::kKind && cursor_.decode(record)) {
    outcome_.device_start_ns = cursor_.time_after(record.start_delta);
  } else {
    return false;
  }
  outcome_.launch = first_id_ + cursor_.id_after(record.id_delta);
  outcome_.flags = record.flags;
  outcome_.duration_ns = record.duration_ns;
  outcome_.submitted_to_start_ns = record.submitted_to_start_ns;
  outcome_.queued_to_submitted_ns = record.queued_to_submitted_ns;
  outcome_.facts.assign(record.facts);
  if ((record.flags & Record::kFailed) != 0) {
    outcome_.error = record.error;
  }
  return true;
}

}  // namespace kerntap::read
