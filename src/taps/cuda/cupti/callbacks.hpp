// CUPTI's callbacks around the driver's calls.
//
// Their usual job is small. They tell which id a call has in CUPTI's records, and which ids the
// nodes of a graph have. A call that has passed through no entry point of the tap is caught here
// instead.
#pragma once

#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

/// Subscribes to CUPTI and turns the callbacks on.
CUptiResult subscribe(CUpti_SubscriberHandle* subscriber);

}  // namespace kerntap::cuda
