// Driver calls that put something into a stream which the trace does not show as a launch.
//
// `blame` must not be certain of a launch while such work could be the cause. So a function that
// works on a stream counts as unseen work unless the tap knows better, which also covers functions
// that are newer than the tap. The count rises when the call begins, and falls again when a wait
// for the whole context shows that the work has finished.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "taps/cuda/calls.hpp"

namespace kerntap::cuda {

/// Returns the row for a function that no table lists, if it may put work into a stream.
/// `has_per_thread_variant` says whether it also exists for the per-thread default stream.
std::optional<CallRow> row_for_unknown(std::string_view name, bool has_per_thread_variant);

/// How many calls with unseen work the driver has taken so far.
uint64_t unseen_calls_taken();

/// Call it after a successful wait for a context, with the count from before that wait.
void note_unseen_calls_finished(uint64_t count);

/// Notes, the first time only, that kernels may launch others from the device by the named means.
/// CUPTI has no records of those, and their time is not part of their parents'.
void note_device_launches(const char* means);

}  // namespace kerntap::cuda
