#include "features/blame/blind_spots.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "features/blame/lost_ends.hpp"
#include "kerntap/trace.h"

namespace kerntap::tool {
namespace {

/// If one of these counters is not zero, the trace may lack work on any back end. Lost catalog
/// records count too, because the catalog holds the device's fault and the notes of the taps.
constexpr auto kBlindingCounters = std::to_array<std::pair<kerntap_counter, Doubt>>({
    {KERNTAP_COUNTER_LOST_LAUNCHES, Doubt::kLoss},
    {KERNTAP_COUNTER_LOST_OUTCOMES, Doubt::kLoss},
    {KERNTAP_COUNTER_LOST_CATALOG, Doubt::kLoss},
    {KERNTAP_COUNTER_DRIVER_DROPPED, Doubt::kLoss},
    {KERNTAP_COUNTER_TOO_DEEP, Doubt::kLoss},
    {KERNTAP_COUNTER_FILTERED, Doubt::kFiltered},
    {KERNTAP_COUNTER_PAUSES, Doubt::kPaused},
    {KERNTAP_COUNTER_UNSEEN_WORK, Doubt::kUnseenWork},
});

/// Only the notes that are known to be harmless are listed, so that a new one is safe by default.
bool hides_launches(kerntap_note_code code) {
  return code != KERNTAP_NOTE_ATTACHED && code != KERNTAP_NOTE_NO_MARKERS &&
         code != KERNTAP_NOTE_NO_DUMPS && code != KERNTAP_NOTE_UNTIMED;
}

BlindSpot whole_backend(Doubt doubt, kerntap_backend backend) {
  return {
      .doubt = doubt, .backend = backend, .may_run_on_host = traits_of(backend).may_run_on_host};
}

void add_losses(std::vector<BlindSpot>& spots, const read::Process& process) {
  const bool has_stopped = has_stopped_recording(process);
  for (const auto& [counter, doubt] : kBlindingCounters) {
    if (process.counter(counter) != 0) {
      spots.push_back({.doubt = doubt == Doubt::kLoss && has_stopped ? Doubt::kStopped : doubt});
    }
  }
  const read::Damage damage = process.damage();
  if (process.cut_bytes() > 0 || damage.bytes > 0 || damage.launches > 0) {
    spots.push_back({.doubt = has_stopped ? Doubt::kStopped : Doubt::kLoss});
  }
}

}  // namespace

std::vector<BlindSpot> blind_spots_of_settings(const read::Manifest& manifest) {
  std::vector<BlindSpot> spots;
  if (manifest.paused) {
    spots.push_back({.doubt = Doubt::kPaused});
  }
  if (manifest.level && *manifest.level < KERNTAP_LEVEL_KERNEL) {
    spots.push_back({.doubt = Doubt::kLevel});
  }
  for (const BackendTraits& traits : kBackends) {
    // A trace that was recorded without `kerntap run` or `kerntap env` does not list its taps.
    if (!manifest.taps.empty() && std::ranges::count(manifest.taps, traits.tap) == 0) {
      spots.push_back(whole_backend(Doubt::kTapLeftOut, traits.backend));
    }
  }
  return spots;
}

std::vector<BlindSpot> find_blind_spots(const read::Process& process, const Frontier& frontier,
                                        const read::Manifest& manifest, bool lacks_blas_tap) {
  std::vector<BlindSpot> spots = blind_spots_of_settings(manifest);
  add_losses(spots, process);
  for (const read::Note& note : process.catalog().notes()) {
    if (hides_launches(note.code)) {
      spots.push_back(whole_backend(Doubt::kTapFailed, note.backend));
    }
  }
  if (lacks_blas_tap) {
    spots.push_back(whole_backend(Doubt::kTapFailed, KERNTAP_BACKEND_CPU));
  }
  for (const kerntap_backend backend : frontier.overwritten_backends) {
    spots.push_back(whole_backend(Doubt::kOverwritten, backend));
  }
  for (const StreamProgress& stream : frontier.streams) {
    if (stream.may_run_unseen_work) {
      spots.push_back({.doubt = Doubt::kUnseenWork,
                       .backend = stream.backend,
                       .may_run_on_host = stream.runs_on_host()});
    }
  }
  return spots;
}

}  // namespace kerntap::tool
