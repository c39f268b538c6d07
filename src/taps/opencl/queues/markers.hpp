// Progress markers show how far an in-order queue has come. Events cannot, since a driver may
// report them late, and NVIDIA's forgets them at a fault.
//
// A marker is a command of the tap's own, which runs before any later command of the queue begins.
// On a CPU it is a native kernel that writes into the trace. On NVIDIA's GPUs it fills a word of
// host memory; see marker_words.hpp. Other devices get none.
//
// A marker goes in front of one of the program's commands. So a program that has waited for its own
// commands leaves none of the tap's behind.
#pragma once

#include <string>

#include "taps/opencl/entry/dispatch.hpp"

namespace kerntap::opencl {

struct Queue;

/// Whether the tap puts markers into this queue. That takes an in-order queue on a device that
/// supports them, and ends with `give_up_markers`.
bool has_markers(const Queue& queue);

/// Puts a marker behind the queue's launches that have none yet. If the driver refuses it, this
/// returns the driver's status, and the marker stays due.
cl_int put_marker(Queue& queue, cl_command_queue handle);

/// Call it before the driver is given the program's last reference to a queue.
void close_markers(Queue& queue, cl_command_queue handle);

/// Ends the markers of all queues, and tells `blame` that it cannot rely on them. It does nothing
/// after a fault, when nothing more runs that a marker could miss.
void give_up_markers(const std::string& cause);

/// Call it when the program fails a user event. The markers behind that fail too, and never run.
void note_failed_user_event();

}  // namespace kerntap::opencl
