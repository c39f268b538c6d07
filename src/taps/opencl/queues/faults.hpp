// Tells a device's faults from the errors that the program asks for.
#pragma once

#include <string>

#include "taps/opencl/entry/dispatch.hpp"

namespace kerntap::opencl {

/// Whether a driver has told of a fault. After one, NVIDIA's driver calls the commands complete
/// that it has thrown away, even before it tells. So only a command's times show that it has run.
bool has_faulted();

/// Notes that the program has failed a user event. Commands that end with that status are then
/// attributed to their wait list, and not to the device.
void expect_failure(cl_int status);
bool expects_failure();

/// The name for the status that a command ended with.
std::string failure_name(cl_int status);

/// Takes the status that a command ended with, and returns whether the device failed it. The first
/// such failure is recorded as a fault.
bool note_failed_command(cl_int status);

/// Takes the result of a call that waited for the device, in which some drivers tell of a fault.
void note_wait_result(cl_int status, const char* function);

}  // namespace kerntap::opencl
