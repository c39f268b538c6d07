// Turns CUPTI's records on and off. They are where launches get their times.
//
// By default they are on from the start. In light mode they are on only while `kerntap time` asks
// for them. CUPTI serves one client at a time, so they end for good when the program starts a
// profiler of its own. None of this affects the recording of launches, as long as the tap has its
// entry points.
#pragma once

#include <atomic>

namespace kerntap::cuda {

/// Only timing.cpp changes it.
inline constinit std::atomic<bool> are_launches_timed = false;

/// Whether the user chose light mode.
bool is_light();

/// Call it once the driver has started, and before the first launch.
void start_cupti();

/// Call it if another tool is the one that the driver has loaded, as under Nsight Systems.
void leave_cupti_to_other_tool();

/// Call it at regular intervals. It collects CUPTI's finished records, and turns timing on or off
/// when `kerntap time` asks for that.
/// After a fault or a kill, the times still in CUPTI's buffers are gone.
void update_timing();

/// Collects every record, finished or not.
void collect_all_records();

/// Call it before the program's own profiler calls that function of CUPTI.
void give_way(const char* function);

}  // namespace kerntap::cuda
