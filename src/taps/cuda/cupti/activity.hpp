// CUPTI's activity records become the outcomes of launches. A record that no watched call explains
// (a launch from the device, or the body of a conditional node) becomes a launch as well.
#pragma once

#include <cstddef>
#include <cstdint>

#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

void CUPTIAPI provide_buffer(uint8_t** buffer, size_t* bytes, size_t* max_records);
void CUPTIAPI receive_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t bytes,
                             size_t used_bytes);

}  // namespace kerntap::cuda
