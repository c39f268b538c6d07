// The words of host memory into which an NVIDIA GPU writes its progress markers.
//
// Each busy queue has one, in a buffer from cl_nv_create_buffer. A marker fills it with a launch's
// id. That takes no copy engine, so unlike a read of a buffer it never waits for the program's
// transfers. The driver owns the memory, which ends with the process. So the tap copies the words
// into the trace: when it learns of a fault, and from a thread, since the program may wait for
// ever.
//
// A buffer keeps its context alive, and releasing it waits for every kernel of that context. So a
// released queue's word passes to another queue, and the words go with their context's last queue.
#pragma once

#include <cstdint>

#include "taps/opencl/entry/dispatch.hpp"

namespace kerntap::opencl {

struct Queue;

/// Whether the device's driver can put a buffer into host memory.
bool offers_marker_words(const Dispatch& next, cl_device_id device);

/// Enqueues a marker that says that `launch` has finished. It returns OpenCL's status.
cl_int fill_marker_word(const Queue& queue, cl_command_queue handle, uint64_t launch);

/// Reads each word, and writes into the trace that the launch which it names has finished. It never
/// calls the driver, so it is safe inside the driver's callbacks.
void copy_marker_words();

/// Whether the tap holds a word's buffer in that context.
bool has_marker_words(cl_context context);

/// Lets the queue's word pass to another queue, once its last marker has landed.
void disown_marker_word(const Queue& queue);

/// Copies the words, and releases those of the contexts that have no queue and no marker to come.
void tend_marker_words();

}  // namespace kerntap::opencl
