// Every way in which a trace can lack work that was running when a process ended. `blame` applies
// one rule to them all: a blind spot is a doubt wherever a recorded launch in its place would have
// been a suspect. A new way of missing work needs only a new entry here.
#pragma once

#include <optional>
#include <vector>

#include "features/blame/examine.hpp"

namespace kerntap::tool {

struct BlindSpot {
  Doubt doubt;
  std::optional<kerntap_backend> backend;  ///< Nothing if the work may be on any.
  bool may_run_on_host = true;             ///< Whether the work can raise a signal.
};

/// The blind spots that the options of `kerntap run` leave in every process.
std::vector<BlindSpot> blind_spots_of_settings(const read::Manifest& manifest);

/// `lacks_blas_tap` says that the process could not load that tap, which its own file cannot say.
std::vector<BlindSpot> find_blind_spots(const read::Process& process, const Frontier& frontier,
                                        const read::Manifest& manifest, bool lacks_blas_tap);

}  // namespace kerntap::tool
