// Turns the wait lists of enqueue calls into dependencies between launches.
#pragma once

#include <cstdint>
#include <vector>

#include "taps/opencl/queues/queue.hpp"

namespace kerntap::opencl {

/// The last three parameters of every enqueue function.
struct EventParameters {
  cl_uint wait_count;
  const cl_event* wait_list;
  cl_event* out;
};

/// The launches that a wait list stands for, each once. A marker stands for those it waited for.
std::vector<uint64_t> launches_in(const EventParameters& events);

/// Remembers that an event which the program now holds stands for `launch`.
void remember_event(cl_event event, Queue* queue, uint64_t launch, InFlight::Ticket ticket);

/// Whether the program has a user event that it has yet to give a status.
bool has_unset_user_events();

}  // namespace kerntap::opencl
