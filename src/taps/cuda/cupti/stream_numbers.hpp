// A trace gives each stream the driver's number. CUPTI's records have numbers of their own, which
// leave out the streams that CUPTI has made for itself.
#pragma once

#include <cstdint>

#include "taps/cuda/streams/streams.hpp"

namespace kerntap::cuda {

/// The stream's number in CUPTI's records. Call it only from a callback of CUPTI.
uint32_t number_in_records(Stream& stream, CUstream handle);

/// The driver's number for a stream that a record names.
uint32_t stream_of_record(uint32_t number);

}  // namespace kerntap::cuda
