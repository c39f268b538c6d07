// Tells the recorder which threads work in an OpenMP region, and for whom.
//
// A compiler turns a region into a function, and hands that to the OpenMP runtime for each thread
// of the team to run. The tap puts a function of its own in between, in which each thread first
// joins the recorder's team. This adds no barrier and no lock.
#pragma once

#include "taps/blas/frame.hpp"
#include "taps/blas/slots.hpp"

namespace kerntap::blas {

/// These run before and after the runtime's function. The first changes the frame's arguments.
NextStep begin_region(const Slot& slot, Frame& frame);
void end_region(const Frame& frame);

}  // namespace kerntap::blas
